package example;

/** One way to charge a customer twice. */
public interface Scenario {
  /** Collects the invoice, and returns when the application has stopped trying. */
  void run(Invoice invoice);
}
