package example;

import com.google.gson.Gson;
import io.micronaut.context.ApplicationContext;
import io.micronaut.data.exceptions.DataAccessException;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Runs the named scenarios, and prints a line of JSON for each with what it stored. */
public final class Application {
  private static final String USAGE =
      """
      usage: STRIPE_SECRET_KEY=... [STRIPE_API_BASE=...] java -jar billing.jar SCENARIO...
      A scenario is buggy-N or corrected-N, where N is 7, 8 or 9.
      With - as the only argument, scenarios are read from standard input, one to a line.""";

  private static final Map<String, Class<? extends Scenario>> BUGS =
      Map.of(
          "7", Bug7RetryAroundTransaction.class,
          "8", Bug8RepositoryTransaction.class,
          "9", Bug9OptimisticLock.class);

  private record Result(String scenario, String customer, int attempts, List<String> stored) {}

  private Application() {}

  public static void main(String[] args) {
    if (args.length == 0 || System.getenv("STRIPE_SECRET_KEY") == null) {
      exitWithUsage();
    }
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var names = List.of(args).equals(List.of("-")) ? input.lines() : Stream.of(args);
    try (var context = ApplicationContext.builder().deduceEnvironment(false).start()) {
      names.forEach(name -> System.out.println(new Gson().toJson(run(context, name))));
    }
  }

  private static Result run(ApplicationContext context, String name) {
    String bug = name.replaceFirst("^(buggy|corrected)-", "");
    if (bug.equals(name) || !BUGS.containsKey(bug)) {
      exitWithUsage();
    }
    String id = name.replace("-", "");
    var invoice = new Invoice("inv_" + id, "cus_" + id, 1999, name.startsWith("corrected"));
    // An unpaid scenario can leave a row that the next one would collide with.
    context.getBean(Receipts.class).deleteAll();
    context.getBean(Accounts.class).deleteAll();
    try {
      context.getBean(BUGS.get(bug)).run(invoice);
    } catch (PaymentException | DataAccessException e) {
      System.err.println(invoice.id() + " is left unpaid: " + e.getMessage());
    }
    return new Result(
        name,
        invoice.customer(),
        context.getBean(Payments.class).takeAttempts(),
        context.getBean(Receipts.class).findPaymentIntentByCustomer(invoice.customer()));
  }

  private static void exitWithUsage() {
    System.err.println(USAGE);
    System.exit(2);
  }
}
