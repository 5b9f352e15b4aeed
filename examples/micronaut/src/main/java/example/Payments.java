package example;

import com.stripe.StripeClient;
import com.stripe.exception.StripeException;
import com.stripe.net.RequestOptions;
import com.stripe.param.PaymentIntentCreateParams;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;

/** Charges a saved card through the official SDK. */
@Singleton
public class Payments {
  private static final Runnable NOTHING = () -> {};

  private final StripeClient stripe;
  private final AtomicInteger attempts = new AtomicInteger();
  private final AtomicReference<Runnable> rival = new AtomicReference<>(NOTHING);

  Payments() {
    var builder = StripeClient.builder().setApiKey(System.getenv("STRIPE_SECRET_KEY"));
    Optional.ofNullable(System.getenv("STRIPE_API_BASE")).ifPresent(builder::setApiBase);
    stripe = builder.build();
  }

  /** Returns the PaymentIntent's id. */
  String charge(Invoice invoice, String key) {
    return charge(invoice, key, Map.of("invoice_id", invoice.id()));
  }

  String charge(Invoice invoice, String key, Map<String, String> metadata) {
    var params =
        PaymentIntentCreateParams.builder()
            .setAmount(invoice.cents())
            .setCurrency("usd")
            .setCustomer(invoice.customer())
            .setPaymentMethod("pm_card_visa")
            .setConfirm(true)
            .setOffSession(true);
    metadata.forEach(params::putMetadata);
    var options = RequestOptions.builder().setIdempotencyKey(key).build();
    attempts.incrementAndGet();
    var meanwhile = CompletableFuture.runAsync(rival.getAndSet(NOTHING));
    try {
      return stripe.v1().paymentIntents().create(params.build(), options).getId();
    } catch (StripeException e) {
      throw new PaymentException(e);
    } finally {
      meanwhile.join();
    }
  }

  /** Runs work on another thread during the next call, so that a race happens on every run. */
  void duringNextCharge(Runnable work) {
    rival.set(work);
  }

  /** How many charges were attempted since this was last asked. */
  int takeAttempts() {
    return attempts.getAndSet(0);
  }
}
