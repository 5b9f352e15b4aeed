package example;

/** What a customer owes, and whether the corrected code or the buggy code collects it. */
public record Invoice(String id, String customer, long cents, boolean corrected) {
  /** The fix for every bug: a key that names the payment and not the attempt. */
  String stableKey() {
    return "collect-" + id;
  }
}
