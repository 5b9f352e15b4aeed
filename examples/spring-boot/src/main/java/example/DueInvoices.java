package example;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * Hands invoices to a scheduled job, and lets the scenario wait until the job is done with them.
 */
final class DueInvoices {
  record Entry(Invoice invoice, CompletableFuture<Void> finished) {
    void finish() {
      finished.complete(null);
    }
  }

  private final BlockingQueue<Entry> queue = new LinkedBlockingQueue<>();

  void addAndWait(Invoice invoice) {
    var entry = new Entry(invoice, new CompletableFuture<>());
    queue.add(entry);
    entry.finished().join();
  }

  List<Entry> takeAll() {
    var entries = new ArrayList<Entry>();
    queue.drainTo(entries);
    return entries;
  }
}
