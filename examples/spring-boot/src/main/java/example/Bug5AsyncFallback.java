package example;

import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.springframework.retry.annotation.Backoff;
import org.springframework.retry.annotation.Retryable;
import org.springframework.scheduling.annotation.Async;
import org.springframework.stereotype.Service;

/**
 * When the retries are spent, a fallback charges once more. It was written apart from the main
 * path, so it has a key of its own and forgets the metadata.
 */
@Service
public class Bug5AsyncFallback implements Scenario {
  private final Biller biller;
  private final Payments payments;
  private final Receipts receipts;

  Bug5AsyncFallback(Biller biller, Payments payments, Receipts receipts) {
    this.biller = biller;
    this.payments = payments;
    this.receipts = receipts;
  }

  @Override
  public void run(Invoice invoice) {
    biller
        .charge(invoice)
        .exceptionally(error -> fallback(invoice))
        .thenAccept(intent -> receipts.save(new Receipt(invoice.customer(), intent)))
        .join();
  }

  private String fallback(Invoice invoice) {
    // Stripe refuses a known key with other parameters, so the fix restores the metadata too.
    return invoice.corrected()
        ? payments.charge(invoice, invoice.stableKey())
        : payments.charge(invoice, "charge-" + UUID.randomUUID(), Map.of());
  }

  @Service
  static class Biller {
    private final Payments payments;

    Biller(Payments payments) {
      this.payments = payments;
    }

    @Async
    @Retryable(retryFor = PaymentException.class, maxAttempts = 2, backoff = @Backoff(100))
    public CompletableFuture<String> charge(Invoice invoice) {
      String key = invoice.corrected() ? invoice.stableKey() : "charge-" + UUID.randomUUID();
      return CompletableFuture.completedFuture(payments.charge(invoice, key));
    }
  }
}
