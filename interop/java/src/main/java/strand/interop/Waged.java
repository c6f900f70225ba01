package strand.interop;

import com.fasterxml.jackson.core.type.TypeReference;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.helix.HelixProperty;
import org.apache.helix.controller.rebalancer.util.WagedValidationUtil;
import org.apache.helix.manager.zk.ZkBucketDataAccessor;
import org.apache.helix.model.ClusterConfig;
import org.apache.helix.model.InstanceConfig;
import org.apache.helix.model.ResourceConfig;
import org.apache.helix.zookeeper.datamodel.ZNRecord;
import org.apache.helix.zookeeper.datamodel.serializer.ZNRecordJacksonSerializer;

/** Capacities, weights and stored assignments, through the classes that the weight-aware rebalancer uses. */
final class Waged {
  private static final TypeReference<Map<String, Integer>> AMOUNTS = new TypeReference<>() {};
  private static final TypeReference<Map<String, Map<String, Integer>>> WEIGHTS = new TypeReference<>() {};

  private final Store store;
  private final String zkAddress;

  Waged(Store store, String zkAddress) {
    this.store = store;
    this.zkAddress = zkAddress;
  }

  void register(Commands c) {
    c.action("setCapacityDefaults", this::setDefaults);
    c.action("setCapacity", this::setCapacity);
    c.action("setWeights", this::setWeights);
    c.query("capacity", a -> WagedValidationUtil.validateAndGetInstanceCapacity(
        clusterConfig(a), store.configs().getInstanceConfig(a.cluster(), a.instance())));
    c.query("weight", this::weight);
    c.query("storedAssignment", this::storedAssignment);
  }

  private ClusterConfig clusterConfig(Args a) {
    return store.configs().getClusterConfig(a.cluster());
  }

  private void setDefaults(Args a) throws IOException {
    Map<String, Integer> capacity = Args.JSON.readValue(a.text("capacity"), AMOUNTS);
    ClusterConfig config = clusterConfig(a);
    config.setInstanceCapacityKeys(List.copyOf(capacity.keySet()));
    config.setDefaultInstanceCapacityMap(capacity);
    config.setDefaultPartitionWeightMap(Args.JSON.readValue(a.text("weight"), AMOUNTS));
    store.configs().setClusterConfig(a.cluster(), config);
  }

  private void setCapacity(Args a) throws IOException {
    InstanceConfig config = store.configs().getInstanceConfig(a.cluster(), a.instance());
    config.setInstanceCapacityMap(Args.JSON.readValue(a.text("capacity"), AMOUNTS));
    store.configs().setInstanceConfig(a.cluster(), a.instance(), config);
  }

  private void setWeights(Args a) throws IOException {
    ResourceConfig config = new ResourceConfig(a.resource());
    config.setPartitionCapacityMap(Args.JSON.readValue(a.text("weights"), WEIGHTS));
    store.configs().setResourceConfig(a.cluster(), a.resource(), config);
  }

  private Map<String, Integer> weight(Args a) throws IOException {
    ResourceConfig config = store.configs().getResourceConfig(a.cluster(), a.resource());
    return WagedValidationUtil.validateAndGetPartitionCapacity(
        a.text("partition"), config, config.getPartitionCapacityMap(), clusterConfig(a));
  }

  /** Returns the states by resource, partition and instance. Helix's own store has no public constructor. */
  private Map<String, Map<String, Map<String, String>>> storedAssignment(Args a) {
    String path = "/" + a.cluster() + "/ASSIGNMENT_METADATA/" + a.text("kind");
    Map<String, Map<String, Map<String, String>>> states = new TreeMap<>();
    try (ZkBucketDataAccessor buckets = new ZkBucketDataAccessor(zkAddress)) {
      buckets.compressedBucketRead(path, HelixProperty.class).getRecord().getSimpleFields().forEach((name, text) -> {
        Object entry = new ZNRecordJacksonSerializer().deserialize(text.getBytes(StandardCharsets.UTF_8));
        states.put(name, ((ZNRecord) entry).getMapFields());
      });
    }
    return states;
  }
}
