package example;

import java.util.UUID;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.retry.annotation.Backoff;
import org.springframework.retry.annotation.Retryable;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/**
 * The customer edits their profile while Stripe is charging them. The {@code @Version} check fails
 * at commit, and the retry that was meant for the database repeats the charge too.
 */
@Service
public class Bug3OptimisticLock implements Scenario {
  private final Biller biller;
  private final Payments payments;
  private final Accounts accounts;

  Bug3OptimisticLock(Biller biller, Payments payments, Accounts accounts) {
    this.biller = biller;
    this.payments = payments;
    this.accounts = accounts;
  }

  @Override
  public void run(Invoice invoice) {
    Account profile = accounts.save(new Account(invoice.customer()));
    profile.email = "moved@example.com";
    payments.duringNextCharge(() -> accounts.save(profile));
    biller.bill(invoice);
  }

  @Service
  static class Biller {
    private final Payments payments;
    private final Accounts accounts;
    private final Receipts receipts;

    Biller(Payments payments, Accounts accounts, Receipts receipts) {
      this.payments = payments;
      this.accounts = accounts;
      this.receipts = receipts;
    }

    @Retryable(
        retryFor = {OptimisticLockingFailureException.class, PaymentException.class},
        backoff = @Backoff(100))
    @Transactional
    public void bill(Invoice invoice) {
      Account account = accounts.findById(invoice.customer()).orElseThrow();
      String key = invoice.corrected() ? invoice.stableKey() : "charge-" + UUID.randomUUID();
      receipts.save(new Receipt(invoice.customer(), payments.charge(invoice, key)));
      account.paidCents += invoice.cents();
    }
  }
}
