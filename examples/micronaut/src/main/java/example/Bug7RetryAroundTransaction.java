package example;

import io.micronaut.retry.annotation.Retryable;
import io.micronaut.transaction.annotation.Transactional;
import jakarta.inject.Singleton;
import java.util.UUID;

/**
 * The insert fails after the charge. The transaction rolls back, the charge does not, and the retry
 * around the transaction makes another.
 */
@Singleton
public class Bug7RetryAroundTransaction implements Scenario {
  private final Payments payments;
  private final Receipts receipts;

  Bug7RetryAroundTransaction(Payments payments, Receipts receipts) {
    this.payments = payments;
    this.receipts = receipts;
  }

  @Override
  public void run(Invoice invoice) {
    receipts.importCarelessly();
    // Micronaut's proxy is a subclass, so a call on this object is intercepted too.
    bill(invoice);
  }

  @Retryable(delay = "100ms")
  @Transactional
  public void bill(Invoice invoice) {
    String key = invoice.corrected() ? invoice.stableKey() : "charge-" + UUID.randomUUID();
    receipts.save(Receipt.of(invoice.customer(), payments.charge(invoice, key)));
  }
}
