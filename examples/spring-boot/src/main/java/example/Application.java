package example;

import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import org.springframework.aop.framework.Advised;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.annotation.EnableScheduling;

/** Runs the named scenarios, and prints a line of JSON for each with what it stored. */
@SpringBootApplication
@EnableAsync
@EnableScheduling
public class Application {
  private static final String USAGE =
      """
      usage: STRIPE_SECRET_KEY=... [STRIPE_API_BASE=...] java -jar billing.jar SCENARIO...
      A scenario is buggy-N or corrected-N, where N is 1a, 1b, 2, 3, 4, 5 or 6.
      With - as the only argument, scenarios are read from standard input, one to a line.""";

  private static final Map<String, Class<? extends Scenario>> BUGS =
      Map.of(
          "1a", Bug1RetryableTransaction.class,
          "1b", Bug1RetryableTransaction.class,
          "2", Bug2BatchSecondPass.class,
          "3", Bug3OptimisticLock.class,
          "4", Bug4AsyncRetryLoop.class,
          "5", Bug5AsyncFallback.class,
          "6", Bug6FutureChain.class);

  /** Interceptor order belongs to a context, so each order gets its own. */
  private static final Map<String, ConfigurableApplicationContext> CONTEXTS = new HashMap<>();

  /** A scenario that runs again has a new customer and a new invoice. */
  private static final Map<String, Integer> RUNS = new HashMap<>();

  private record Result(
      String scenario,
      String customer,
      int attempts,
      List<String> stored,
      List<String> interceptors) {}

  public static void main(String[] args) {
    if (args.length == 0 || System.getenv("STRIPE_SECRET_KEY") == null) {
      exitWithUsage();
    }
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var names = List.of(args).equals(List.of("-")) ? input.lines() : Stream.of(args);
    try {
      names.forEach(name -> System.out.println(new Gson().toJson(run(name))));
    } finally {
      CONTEXTS.values().forEach(ConfigurableApplicationContext::close);
    }
  }

  private static Result run(String name) {
    String bug = name.replaceFirst("^(buggy|corrected)-", "");
    if (bug.equals(name) || !BUGS.containsKey(bug)) {
      exitWithUsage();
    }
    var context =
        CONTEXTS.computeIfAbsent(
            bug.equals("1b")
                ? InterceptorOrder.TRANSACTION_OUTSIDE
                : InterceptorOrder.RETRY_OUTSIDE,
            order -> new SpringApplicationBuilder(Application.class).profiles(order).run());
    int run = RUNS.merge(name, 1, Integer::sum);
    String id = name.replace("-", "") + (run > 1 ? "n" + run : "");
    var invoice = new Invoice("inv_" + id, "cus_" + id, 1999, name.startsWith("corrected"));
    // An unpaid scenario can leave a row that the next one would collide with.
    context.getBean(Receipts.class).deleteAll();
    context.getBean(Accounts.class).deleteAll();
    Scenario scenario = context.getBean(BUGS.get(bug));
    try {
      scenario.run(invoice);
    } catch (PaymentException | CompletionException e) {
      System.err.println(invoice.id() + " is left unpaid: " + e.getMessage());
    }
    var receipts = context.getBean(Receipts.class).findByCustomer(invoice.customer());
    return new Result(
        name,
        invoice.customer(),
        context.getBean(Payments.class).takeAttempts(),
        receipts.stream().map(receipt -> receipt.paymentIntent).toList(),
        interceptors(scenario));
  }

  /** Outermost first. */
  private static List<String> interceptors(Scenario scenario) {
    return scenario instanceof Advised proxy
        ? Stream.of(proxy.getAdvisors()).map(a -> a.getAdvice().getClass().getSimpleName()).toList()
        : List.of();
  }

  private static void exitWithUsage() {
    System.err.println(USAGE);
    System.exit(2);
  }
}
