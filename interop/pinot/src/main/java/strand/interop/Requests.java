package strand.interop;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Callable;
import java.util.concurrent.Executor;

/** Requests on standard input and replies on standard output, as lines of JSON like the Helix peer's. */
final class Requests {
  static final ObjectMapper JSON = new ObjectMapper();

  interface Handler {
    /** Returns the operation's result, or null if it has none. */
    Object run(String operation, JsonNode args) throws Exception;
  }

  private Requests() {}

  /** Answers requests until standard input closes, and then ends the JVM. */
  static void serve(Executor executor, Callable<Handler> setUp) {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    int status = 0;
    try {
      Handler handler = setUp.call();
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        JsonNode request = JSON.readTree(line);
        executor.execute(() -> replies.println(answer(handler, request)));
      }
    } catch (Throwable e) {
      e.printStackTrace();
      status = 1;
    }
    Runtime.getRuntime().halt(status);
  }

  private static ObjectNode answer(Handler handler, JsonNode request) {
    ObjectNode reply = JSON.createObjectNode().set("id", request.get("id"));
    String operation = request.path("op").asText();
    reply.putNull("result");
    try {
      if (!operation.equals("ping")) {
        reply.putPOJO("result", handler.run(operation, request.path("args")));
      }
    } catch (Throwable e) {
      e.printStackTrace();
      reply.put("error", e.toString());
    }
    return reply;
  }
}
