package strand.interop;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import java.util.zip.CRC32;
import org.apache.helix.HelixManager;
import org.apache.helix.HelixManagerFactory;
import org.apache.helix.InstanceType;
import org.apache.helix.model.InstanceConfig;
import org.apache.helix.spectator.RoutingTableProvider;
import org.apache.zookeeper.ZooKeeper;

/**
 * Measures RoutingTableProvider, step for step as interop/bench measures Strand's spectator.
 * Arguments: ZooKeeper's address, the cluster, and its number of resources.
 */
public final class SpectatorBench {
  private static final int PARTITIONS = 100;
  private static final int LOOKUPS = 1 << 20;

  private final String address;
  private final String cluster;
  private final int resources;
  private final Map<String, List<Double>> samples = new TreeMap<>();
  private final Semaphore changed = new Semaphore(0);
  private HelixManager manager;
  private RoutingTableProvider table;

  private SpectatorBench(String[] args) {
    address = args[0];
    cluster = args[1];
    resources = Integer.parseInt(args[2]);
  }

  public static void main(String[] args) {
    ZooKeeperMain.guardAgainstOrphaning();
    try {
      System.out.println(Args.JSON.writeValueAsString(new SpectatorBench(args).run()));
    } catch (Exception e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
    Runtime.getRuntime().halt(0);
  }

  private Map<String, Object> run() throws Exception {
    for (int round = -2; round < 5; round++) {
      disconnect();
      double before = heapMiB();
      long start = System.nanoTime();
      connect();
      record(round, "cold_start_ms", millisSince(start));
      // A refresh may still be running, with a second table in hand, so the least reading counts.
      double least = Double.MAX_VALUE;
      for (int reading = 0; reading < 4; reading++) {
        Thread.sleep(1000);
        least = Math.min(least, heapMiB());
      }
      record(round, "heap_mib", least - before);
    }
    measureLookups();
    ZooKeeper writer = new ZooKeeper(address, 120_000, event -> {});
    measureViewChanges(writer);
    measureConfigChanges(writer);
    return Map.of("samples", samples, "digest", digest());
  }

  private void connect() throws Exception {
    manager = HelixManagerFactory.getZKHelixManager(cluster, "bench", InstanceType.SPECTATOR, address);
    manager.connect();
    table = new RoutingTableProvider(manager);
    table.addRoutingTableChangeListener((snapshot, context) -> changed.release(), null, false);
    await(() -> table.getResources().size() == resources && !masters(resources - 1).isEmpty());
  }

  private void disconnect() {
    if (table != null) {
      table.shutdown();
      manager.disconnect();
    }
    table = null;
    manager = null;
  }

  private void measureLookups() {
    Random random = new Random(1);
    String[] names = new String[2 * LOOKUPS];
    for (int i = 0; i < LOOKUPS; i++) {
      names[2 * i] = "r" + random.nextInt(resources);
      names[2 * i + 1] = names[2 * i] + "_" + random.nextInt(PARTITIONS);
    }
    for (int round = -3; round < 7; round++) {
      long found = 0;
      long start = System.nanoTime();
      for (int i = 0; i < LOOKUPS; i++) {
        found += table.getInstancesForResource(names[2 * i], names[2 * i + 1], "SLAVE").size();
      }
      record(round, "lookup_ns", (System.nanoTime() - start) / (double) LOOKUPS);
      if (found != 2L * LOOKUPS) {
        throw new IllegalStateException("found " + found + " replicas");
      }
    }
  }

  private void measureViewChanges(ZooKeeper writer) throws Exception {
    String path = "/" + cluster + "/EXTERNALVIEW/r0";
    String original = new String(writer.getData(path, false, null), StandardCharsets.UTF_8);
    String altered = original.replaceFirst("\"MASTER\"", "\"OFFLINE\"");
    for (int round = -10; round < 20; round++) {
      boolean alter = round % 2 == 0;
      long requests = requestsReceived();
      record(round, "view_change_ms", change(writer, path, alter ? altered : original, () -> masters(0).isEmpty() == alter));
      // The write and one of the two questions are not the spectator's.
      record(round, "requests_per_change", requestsReceived() - requests - 2);
    }
  }

  private void measureConfigChanges(ZooKeeper writer) throws Exception {
    String path = "/" + cluster + "/CONFIGS/PARTICIPANT/" + masters(0).get(0).getInstanceName();
    String original = new String(writer.getData(path, false, null), StandardCharsets.UTF_8);
    for (int round = -10; round < 20; round++) {
      String port = round % 2 == 0 ? "7001" : "7000";
      String data = original.replace("\"7000\"", "\"" + port + "\"");
      record(round, "config_change_ms", change(writer, path, data, () -> masters(0).get(0).getPort().equals(port)));
    }
  }

  private double change(ZooKeeper writer, String path, String data, BooleanSupplier shown) throws Exception {
    byte[] bytes = data.getBytes(StandardCharsets.UTF_8);
    long start = System.nanoTime();
    writer.setData(path, bytes, -1);
    await(shown);
    double took = millisSince(start);
    Thread.sleep(20); // Lets any further requests be counted, and the next round start from rest.
    return took;
  }

  private List<InstanceConfig> masters(int resource) {
    return table.getInstancesForResource("r" + resource, "r" + resource + "_0", "MASTER");
  }

  private void await(BooleanSupplier condition) throws InterruptedException {
    while (!condition.getAsBoolean()) {
      changed.acquire();
    }
  }

  private long digest() {
    CRC32 crc = new CRC32();
    for (int r = 0; r < resources; r++) {
      for (int p = 0; p < PARTITIONS; p++) {
        for (String state : List.of("MASTER", "SLAVE")) {
          table.getInstancesForResource("r" + r, "r" + r + "_" + p, state).stream()
              .map(config -> config.getInstanceName() + state)
              .sorted()
              .forEach(replica -> crc.update(replica.getBytes(StandardCharsets.UTF_8)));
        }
      }
    }
    return crc.getValue();
  }

  private long requestsReceived() throws IOException {
    String[] hostPort = address.split(":");
    try (Socket socket = new Socket(hostPort[0], Integer.parseInt(hostPort[1]))) {
      socket.getOutputStream().write("srvr".getBytes(StandardCharsets.UTF_8));
      String answer = new String(socket.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
      return Long.parseLong(answer.replaceFirst("(?s).*Received: (\\d+).*", "$1"));
    }
  }

  /** Rounds below zero warm the JVM up. */
  private void record(int round, String key, double value) {
    if (round >= 0) {
      samples.computeIfAbsent(key, unused -> new ArrayList<>()).add(value);
    }
  }

  private static double millisSince(long start) {
    return (System.nanoTime() - start) / 1e6;
  }

  private static double heapMiB() {
    System.gc();
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() / (double) (1 << 20);
  }
}
