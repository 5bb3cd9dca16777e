import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Asks "sluicegate serve" whether a user may log in. Run it as "java Client.java USER". */
public final class Client {
  private static final URI CONSUME = URI.create("http://127.0.0.1:8080/v1/consume");
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private Client() {}

  /** Counts one call, and gives the decision as JSON. A refusal is a decision, not an error. */
  static String consume(String limiter, String key) throws IOException, InterruptedException {
    String body = "{\"limiter\": " + quote(limiter) + ", \"key\": " + quote(key) + "}";
    HttpRequest request =
        HttpRequest.newBuilder(CONSUME)
            .timeout(Duration.ofSeconds(5))
            .header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString(body))
            .build();
    HttpResponse<String> response = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
    if (response.statusCode() != 200) {
      throw new IOException("sluicegate: " + response.body());
    }
    return response.body();
  }

  // Java's standard library has no JSON. In an application, use your own in place of these two.
  private static String quote(String text) {
    StringBuilder json = new StringBuilder("\"");
    text.chars().forEach(unit -> json.append(String.format("\\u%04x", unit)));
    return json.append('"').toString();
  }

  private static String field(String json, String name) {
    Matcher matcher = Pattern.compile("\"" + name + "\":\\s*([^,}]+)").matcher(json);
    return matcher.results().findFirst().orElseThrow().group(1);
  }

  /** Prints the decision for the user that the argument names. */
  public static void main(String[] args) throws IOException, InterruptedException {
    String decision = consume("login", args[0]);
    if (Boolean.parseBoolean(field(decision, "allowed"))) {
      System.out.println("allowed, " + field(decision, "remaining") + " left");
    } else {
      long seconds = Math.round(Double.parseDouble(field(decision, "retry_after")));
      System.out.println("refused, try again in " + seconds + " s");
    }
  }
}
