package example;

import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.springframework.scheduling.annotation.Async;
import org.springframework.stereotype.Service;

/** A chain of futures recovers by calling the method again, and the method makes the key. */
@Service
public class Bug6FutureChain implements Scenario {
  private final Biller biller;
  private final Receipts receipts;

  Bug6FutureChain(Biller biller, Receipts receipts) {
    this.biller = biller;
    this.receipts = receipts;
  }

  @Override
  public void run(Invoice invoice) {
    biller
        .charge(invoice)
        .exceptionallyCompose(error -> biller.charge(invoice))
        .exceptionallyCompose(error -> biller.charge(invoice))
        .thenAccept(intent -> receipts.save(new Receipt(invoice.customer(), intent)))
        .join();
  }

  @Service
  static class Biller {
    private final Payments payments;

    Biller(Payments payments) {
      this.payments = payments;
    }

    @Async
    public CompletableFuture<String> charge(Invoice invoice) {
      String key = invoice.corrected() ? invoice.stableKey() : "charge-" + UUID.randomUUID();
      return CompletableFuture.completedFuture(payments.charge(invoice, key));
    }
  }
}
