package example;

import java.util.UUID;
import org.springframework.dao.DataAccessException;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

/**
 * The audit insert fails after the charge, so the customer's transaction rolls back. The batch
 * takes that for "not charged", and its next pass charges again.
 */
@Service
public class Bug2BatchSecondPass implements Scenario {
  private static final int PASSES = 3;

  private final DueInvoices due = new DueInvoices();
  private final Biller biller;
  private final Receipts receipts;

  Bug2BatchSecondPass(Biller biller, Receipts receipts) {
    this.biller = biller;
    this.receipts = receipts;
  }

  @Override
  public void run(Invoice invoice) {
    receipts.importCarelessly();
    due.addAndWait(invoice);
  }

  @Scheduled(fixedDelay = 100)
  void billEveryoneDue() {
    var batch = due.takeAll();
    try {
      var unpaid = batch;
      for (int pass = 1; pass <= PASSES; pass++) {
        unpaid = unpaid.stream().filter(entry -> !billed(entry.invoice())).toList();
      }
    } finally {
      batch.forEach(DueInvoices.Entry::finish);
    }
  }

  private boolean billed(Invoice invoice) {
    try {
      biller.bill(invoice);
      return true;
    } catch (DataAccessException | PaymentException e) {
      System.err.println(invoice.id() + " failed in this pass: " + e.getMessage());
      return false;
    }
  }

  @Service
  static class Biller {
    private final Payments payments;
    private final Receipts receipts;

    Biller(Payments payments, Receipts receipts) {
      this.payments = payments;
      this.receipts = receipts;
    }

    @Transactional(propagation = Propagation.REQUIRES_NEW)
    public void bill(Invoice invoice) {
      String key = invoice.corrected() ? invoice.stableKey() : "charge-" + UUID.randomUUID();
      receipts.save(new Receipt(invoice.customer(), payments.charge(invoice, key)));
    }
  }
}
