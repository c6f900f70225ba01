package strand.interop;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import org.apache.pinot.broker.broker.helix.HelixBrokerStarter;
import org.apache.pinot.common.function.FunctionRegistry;
import org.apache.pinot.controller.ControllerStarter;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.services.ServiceStartable;

/**
 * Runs roles of one Pinot cluster, on loopback, until standard input closes. Its arguments are a
 * ZooKeeper, the cluster and a folder for data. Pinot keeps the lead controller's address in a
 * static field, so one JVM cannot serve two clusters.
 */
public final class PinotMain {
  static final String LOOPBACK = "127.0.0.1";

  private final String zooKeeper;
  private final String cluster;
  private final Path dir;

  private PinotMain(String zooKeeper, String cluster, Path dir) {
    this.zooKeeper = zooKeeper;
    this.cluster = cluster;
    this.dir = dir;
  }

  public static void main(String[] arguments) {
    PinotMain node = new PinotMain(arguments[0], arguments[1], Path.of(arguments[2]));
    Requests.serve(Executors.newCachedThreadPool(), () -> {
      FunctionRegistry.init();
      return node::run;
    });
  }

  private Object run(String operation, JsonNode args) throws Exception {
    int port = args.path("port").asInt();
    switch (operation) {
      case "startController" -> start(new ControllerStarter(), controllerSettings(port));
      case "startBroker" -> start(new HelixBrokerStarter(), brokerSettings(port));
      case "startServer" -> Server.start(zooKeeper, cluster, port, dir.resolve("server-" + port));
      case "buildSegment" -> {
        return Segments.build(args, Files.createTempDirectory(dir, "segment")).toString();
      }
      default -> throw new IllegalArgumentException("unknown operation " + operation);
    }
    return null;
  }

  private void start(ServiceStartable role, Map<String, Object> settings) throws Exception {
    settings.put("pinot.zk.server", zooKeeper);
    settings.put("pinot.cluster.name", cluster);
    settings.put("pinot.multistage.engine.enabled", false);
    role.init(new PinotConfiguration(settings));
    role.start();
  }

  private Map<String, Object> controllerSettings(int port) {
    Map<String, Object> settings = listener("controller", port);
    settings.put("controller.host", LOOPBACK);
    settings.put("controller.zk.str", zooKeeper);
    settings.put("controller.helix.cluster.name", cluster);
    settings.put("controller.data.dir", dir.resolve("controller").toString());
    settings.put("controller.local.temp.dir", dir.resolve("uploads").toString());
    settings.put("controller.swagger.enable", false);
    settings.put("controller.vip.port", port);
    return settings;
  }

  private static Map<String, Object> brokerSettings(int port) {
    Map<String, Object> settings = listener("pinot.broker.client", port);
    settings.put("pinot.broker.hostname", LOOPBACK);
    settings.put("pinot.broker.swagger.enabled", false);
    // Nothing listens on this port. Without one, the broker binds every address to find one.
    settings.put("pinot.query.runner.port", 1);
    return settings;
  }

  /** A role's plain port setting binds every address. Only a named listener takes a host. */
  private static Map<String, Object> listener(String role, int port) {
    Map<String, Object> settings = new HashMap<>();
    settings.put(role + ".access.protocols", "http");
    settings.put(role + ".access.protocols.http.host", LOOPBACK);
    settings.put(role + ".access.protocols.http.port", port);
    return settings;
  }
}
