package example;

import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Service;

/** A scheduled job starts a task per customer, whose retry loop has the key inside it. */
@Service
public class Bug4AsyncRetryLoop implements Scenario {
  private final DueInvoices due = new DueInvoices();
  private final Biller biller;

  Bug4AsyncRetryLoop(Biller biller) {
    this.biller = biller;
  }

  @Override
  public void run(Invoice invoice) {
    due.addAndWait(invoice);
  }

  @Scheduled(fixedDelay = 100)
  void billEveryoneDue() {
    for (var entry : due.takeAll()) {
      biller.bill(entry.invoice()).whenComplete((result, error) -> entry.finish());
    }
  }

  @Service
  static class Biller {
    private static final int ATTEMPTS = 3;

    private final Payments payments;
    private final Receipts receipts;

    Biller(Payments payments, Receipts receipts) {
      this.payments = payments;
      this.receipts = receipts;
    }

    @Async
    public CompletableFuture<Void> bill(Invoice invoice) {
      for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
        String key = invoice.corrected() ? invoice.stableKey() : "charge-" + UUID.randomUUID();
        try {
          receipts.save(new Receipt(invoice.customer(), payments.charge(invoice, key)));
          break;
        } catch (PaymentException e) {
          System.err.println(
              invoice.id() + " failed in attempt " + attempt + ": " + e.getMessage());
        }
      }
      return CompletableFuture.completedFuture(null);
    }
  }
}
