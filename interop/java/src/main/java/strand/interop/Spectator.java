package strand.interop;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.helix.HelixManager;
import org.apache.helix.PropertyType;
import org.apache.helix.model.InstanceConfig;
import org.apache.helix.spectator.RoutingTableProvider;
import org.apache.helix.spectator.RoutingTableSnapshot;

/** A RoutingTableProvider on one source. */
final class Spectator {
  private final RoutingTableProvider provider;
  private final PropertyType source;
  private final List<String> types;

  /** Types holds the one customized state type of a CUSTOMIZEDVIEW source, and is otherwise empty. */
  Spectator(HelixManager manager, PropertyType source, List<String> types) {
    this.provider = new RoutingTableProvider(manager, Map.of(source, types));
    this.source = source;
    this.types = types;
  }

  /**
   * Resource, then partition, then state, to sorted instances. A routing table cannot list its
   * partitions or states, so those keys come from its private fields.
   */
  Map<String, Map<String, Map<String, List<String>>>> table() {
    RoutingTableSnapshot snapshot = types.isEmpty()
        ? provider.getRoutingTableSnapshot(source)
        : provider.getRoutingTableSnapshot(source, types.get(0));
    Map<String, Map<String, Map<String, List<String>>>> table = new TreeMap<>();
    mapField(field(snapshot, "_routingTable"), "_resourceInfoMap").forEach((resource, resourceInfo) ->
        mapField(resourceInfo, "partitionInfoMap").forEach((partition, partitionInfo) ->
            mapField(partitionInfo, "stateInfoMap").keySet().forEach(state ->
                table.computeIfAbsent(resource, key -> new TreeMap<>())
                    .computeIfAbsent(partition, key -> new TreeMap<>())
                    .put(state, names(snapshot.getInstancesForResource(resource, partition, state))))));
    return table;
  }

  void close() {
    provider.shutdown();
  }

  private static List<String> names(List<InstanceConfig> instances) {
    return instances.stream().map(InstanceConfig::getInstanceName).sorted().toList();
  }

  @SuppressWarnings("unchecked")
  private static Map<String, Object> mapField(Object owner, String name) {
    return (Map<String, Object>) field(owner, name);
  }

  private static Object field(Object owner, String name) {
    try {
      return FieldUtils.readField(owner, name, true);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }
}
