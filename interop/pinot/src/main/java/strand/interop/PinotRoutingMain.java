package strand.interop;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;

/**
 * Answers with Pinot's routing of a cluster until standard input closes. Its arguments are a
 * ZooKeeper and the cluster. Requests and replies are lines of JSON, as for the Helix peer.
 */
public final class PinotRoutingMain {
  private static final ObjectMapper JSON = new ObjectMapper();

  private PinotRoutingMain() {}

  public static void main(String[] args) {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    int status = 0;
    try {
      PinotRouting routing = new PinotRouting(args[0], args[1]);
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        replies.println(answer(routing, JSON.readTree(line)));
      }
    } catch (Throwable e) {
      e.printStackTrace();
      status = 1;
    }
    Runtime.getRuntime().halt(status);
  }

  private static ObjectNode answer(PinotRouting routing, JsonNode request) {
    ObjectNode reply = JSON.createObjectNode().set("id", request.get("id"));
    JsonNode args = request.path("args");
    String table = args.path("table").asText();
    reply.putNull("result");
    try {
      switch (request.path("op").asText()) {
        case "ping" -> {}
        case "refresh" -> routing.refresh();
        case "build" -> routing.build(table);
        case "validate" -> routing.validate(table);
        case "boundary" -> reply.put("result", routing.boundary(table));
        case "routes" -> reply.putPOJO("result", routing.routes(table, args.path("filter"), args.path("ids").asInt()));
        default -> throw new IllegalArgumentException("unknown operation " + request.path("op"));
      }
    } catch (RuntimeException e) {
      e.printStackTrace();
      reply.put("error", e.toString());
    }
    return reply;
  }
}
