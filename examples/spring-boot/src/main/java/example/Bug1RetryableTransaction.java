package example;

import java.util.UUID;
import org.springframework.retry.annotation.Backoff;
import org.springframework.retry.annotation.Retryable;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/**
 * Stripe commits and its answer is lost. Whichever interceptor is outermost, the retry enters the
 * method again and makes a new key. A rollback undoes nothing at Stripe.
 */
@Service
public class Bug1RetryableTransaction implements Scenario {
  private final Payments payments;
  private final Receipts receipts;

  Bug1RetryableTransaction(Payments payments, Receipts receipts) {
    this.payments = payments;
    this.receipts = receipts;
  }

  @Override
  @Retryable(retryFor = PaymentException.class, backoff = @Backoff(100))
  @Transactional
  public void run(Invoice invoice) {
    String key = invoice.corrected() ? invoice.stableKey() : "charge-" + UUID.randomUUID();
    receipts.save(new Receipt(invoice.customer(), payments.charge(invoice, key)));
  }
}
