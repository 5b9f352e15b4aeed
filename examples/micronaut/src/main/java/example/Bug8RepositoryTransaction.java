package example;

import io.micronaut.retry.annotation.Retryable;
import jakarta.inject.Singleton;
import java.util.UUID;

/**
 * No transaction is in sight, but {@code save} has one of its own. When that fails, the retry that
 * was meant for Stripe repeats a charge that succeeded.
 */
@Singleton
public class Bug8RepositoryTransaction implements Scenario {
  private final Payments payments;
  private final Receipts receipts;

  Bug8RepositoryTransaction(Payments payments, Receipts receipts) {
    this.payments = payments;
    this.receipts = receipts;
  }

  @Override
  public void run(Invoice invoice) {
    receipts.importCarelessly();
    bill(invoice);
  }

  @Retryable(delay = "100ms")
  public void bill(Invoice invoice) {
    String key = invoice.corrected() ? invoice.stableKey() : "charge-" + UUID.randomUUID();
    receipts.save(Receipt.of(invoice.customer(), payments.charge(invoice, key)));
  }
}
