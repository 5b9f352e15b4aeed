package example;

import com.google.gson.Gson;
import com.stripe.StripeClient;
import com.stripe.exception.StripeException;
import com.stripe.net.RequestOptions;
import com.stripe.param.PaymentIntentCreateParams;
import com.stripe.param.PaymentIntentListParams;
import java.util.ArrayList;
import java.util.Map;
import java.util.Optional;

/** A client on the official Java SDK. tests/README.md describes its commands. */
public final class Client {
  private Client() {}

  public static void main(String[] args) {
    var builder =
        StripeClient.builder()
            .setApiKey(System.getenv("STRIPE_SECRET_KEY"))
            .setMaxNetworkRetries(2);
    Optional.ofNullable(System.getenv("STRIPE_API_BASE")).ifPresent(builder::setApiBase);
    System.out.println(new Gson().toJson(run(builder.build(), args)));
  }

  private static Map<String, ?> run(StripeClient stripe, String[] args) {
    try {
      return switch (args[0]) {
        case "pay" -> pay(stripe, args);
        case "list" -> list(stripe, args[1]);
        default -> throw new IllegalArgumentException("the commands are pay and list");
      };
    } catch (StripeException e) {
      if (e.getStripeError() == null) {
        throw new IllegalStateException("no answer in Stripe's shape", e);
      }
      return Map.of(
          "error", e.getClass().getSimpleName(),
          "status", e.getStatusCode(),
          "code", e.getStripeError().getCode());
    }
  }

  private static Map<String, ?> pay(StripeClient stripe, String[] args) throws StripeException {
    var params =
        PaymentIntentCreateParams.builder()
            .setCustomer(args[1])
            .setAmount(Long.parseLong(args[2]))
            .setCurrency(args[3])
            .setPaymentMethod("pm_card_visa")
            .setConfirm(true)
            .setOffSession(true)
            .build();
    var options = RequestOptions.builder().setIdempotencyKey(args.length > 4 ? args[4] : null);
    var intent = stripe.v1().paymentIntents().create(params, options.build());
    return Map.of("id", intent.getId(), "status", intent.getStatus());
  }

  private static Map<String, ?> list(StripeClient stripe, String customer) throws StripeException {
    var params = PaymentIntentListParams.builder().setCustomer(customer).setLimit(2L).build();
    var ids = new ArrayList<String>();
    stripe.v1().paymentIntents().list(params).autoPagingIterable().forEach(i -> ids.add(i.getId()));
    return Map.of("ids", ids);
  }
}
