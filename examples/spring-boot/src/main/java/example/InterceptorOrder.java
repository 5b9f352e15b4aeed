package example;

import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Profile;
import org.springframework.retry.annotation.EnableRetry;
import org.springframework.transaction.annotation.EnableTransactionManagement;

/** The two ways to nest the retry and the transaction. The lower order is the outer one. */
final class InterceptorOrder {
  static final String RETRY_OUTSIDE = "retry-outside";
  static final String TRANSACTION_OUTSIDE = "transaction-outside";

  private InterceptorOrder() {}

  /** Spring's default: a transaction for each attempt. */
  @Configuration
  @Profile(RETRY_OUTSIDE)
  @EnableRetry
  static class RetryOutside {}

  /** One transaction around all attempts. */
  @Configuration
  @Profile(TRANSACTION_OUTSIDE)
  @EnableTransactionManagement(order = 1)
  @EnableRetry(order = 2)
  static class TransactionOutside {}
}
