package example;

import io.micronaut.data.exceptions.OptimisticLockException;
import io.micronaut.retry.annotation.Retryable;
import io.micronaut.transaction.annotation.Transactional;
import jakarta.inject.Singleton;
import java.util.UUID;

/**
 * Another thread updates the account while Stripe is charging. The versioned update then matches no
 * row, and the retry repeats the charge with it.
 */
@Singleton
public class Bug9OptimisticLock implements Scenario {
  private final Payments payments;
  private final Accounts accounts;
  private final Receipts receipts;

  Bug9OptimisticLock(Payments payments, Accounts accounts, Receipts receipts) {
    this.payments = payments;
    this.accounts = accounts;
    this.receipts = receipts;
  }

  @Override
  public void run(Invoice invoice) {
    Account profile = accounts.save(new Account(invoice.customer(), null, "old@example.com", 0));
    payments.duringNextCharge(() -> accounts.update(profile.withEmail("moved@example.com")));
    bill(invoice);
  }

  @Retryable(
      includes = {OptimisticLockException.class, PaymentException.class},
      delay = "100ms")
  @Transactional
  public void bill(Invoice invoice) {
    Account account = accounts.findById(invoice.customer()).orElseThrow();
    String key = invoice.corrected() ? invoice.stableKey() : "charge-" + UUID.randomUUID();
    receipts.save(Receipt.of(invoice.customer(), payments.charge(invoice, key)));
    accounts.update(account.withPayment(invoice.cents()));
  }
}
