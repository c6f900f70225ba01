package strand.interop;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Hosts Helix members and runs admin calls, on the ZooKeeper that its one argument names, until
 * standard input closes.
 *
 * <p>Each input line is a request, {@code {"id":1,"op":"name","args":{}}}. Each output line is a
 * reply, {@code {"id":1,"result":null}} or {@code {"id":1,"error":"text"}}. Requests run side by
 * side, so replies may come in any order.
 */
public final class PeerMain {
  private PeerMain() {}

  public static void main(String[] args) {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    int status = 0;
    try {
      serve(commands(args[0]), replies);
    } catch (IOException | RuntimeException e) {
      e.printStackTrace();
      status = 1;
    }
    Runtime.getRuntime().halt(status);
  }

  private static Commands commands(String zkAddress) {
    Commands commands = new Commands();
    Store store = new Store(zkAddress);
    new Admin(store).register(commands);
    new Records(store).register(commands);
    Stability.register(commands, store);
    new Configs(store).register(commands);
    new Probe(store).register(commands);
    new Waged(store, zkAddress).register(commands);
    new Members(zkAddress).register(commands);
    new Tasks(zkAddress).register(commands);
    new WagedBench().register(commands);
    commands.action("ping", args -> {});
    return commands;
  }

  private static void serve(Commands commands, PrintStream replies) throws IOException {
    ExecutorService workers = Executors.newCachedThreadPool();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      JsonNode request = Args.JSON.readTree(line);
      workers.execute(() -> replies.println(answer(commands, request)));
    }
  }

  private static ObjectNode answer(Commands commands, JsonNode request) {
    ObjectNode reply = Args.JSON.createObjectNode().set("id", request.get("id"));
    try {
      Object result = commands.run(request.path("op").asText(), new Args(request.path("args")));
      reply.set("result", Args.JSON.valueToTree(result));
    } catch (Throwable e) {
      e.printStackTrace();
      reply.put("error", e.getCause() == null ? e.toString() : e + ": " + e.getCause());
    }
    return reply;
  }
}
