package strand.interop;

import com.fasterxml.jackson.databind.JsonNode;

/**
 * Answers with Pinot's routing of a cluster until standard input closes. Its arguments are a
 * ZooKeeper and the cluster.
 */
public final class PinotRoutingMain {
  private PinotRoutingMain() {}

  public static void main(String[] arguments) {
    Requests.serve(Runnable::run, () -> {
      PinotRouting routing = new PinotRouting(arguments[0], arguments[1]);
      return (operation, args) -> run(routing, operation, args);
    });
  }

  private static Object run(PinotRouting routing, String operation, JsonNode args) throws Exception {
    String table = args.path("table").asText();
    switch (operation) {
      case "refresh" -> routing.refresh();
      case "follow" -> routing.follow();
      case "build" -> routing.build(table);
      case "validate" -> routing.validate(table);
      case "boundary" -> {
        return routing.boundary(table);
      }
      case "routes" -> {
        return routing.routes(table, args.path("filter"), args.path("ids").asInt());
      }
      case "count" -> {
        return routing.count(table, args.path("filter"));
      }
      default -> throw new IllegalArgumentException("unknown operation " + operation);
    }
    return null;
  }
}
