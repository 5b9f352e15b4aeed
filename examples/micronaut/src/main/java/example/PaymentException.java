package example;

import com.stripe.exception.StripeException;

/** Stripe's call ended in an error, which does not mean that no money moved. */
public class PaymentException extends RuntimeException {
  private static final long serialVersionUID = 1;

  PaymentException(StripeException cause) {
    super(cause);
  }
}
