package strand.interop;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.helix.HelixDataAccessor;
import org.apache.helix.HelixProperty;
import org.apache.helix.PropertyKey;
import org.apache.helix.PropertyPathBuilder;
import org.apache.helix.manager.zk.ZKHelixDataAccessor;
import org.apache.helix.model.LiveInstance;
import org.apache.helix.zookeeper.datamodel.ZNRecord;
import org.apache.zookeeper.data.Stat;

/** Reads what a controller has made of a cluster. */
final class Probe {
  /** Changes counts every message that was ever created or deleted. */
  record Queues(int pending, int changes) {}

  /** Records are keyed by resource, and current states first by live instance. Maintenance may be null. */
  record Survey(Map<String, ZNRecord> views, Map<String, ZNRecord> idealStates,
      Map<String, Map<String, ZNRecord>> currentStates, ZNRecord maintenance, List<String> maintenanceHistory) {}

  private final Store store;

  Probe(Store store) {
    this.store = store;
  }

  void register(Commands c) {
    c.query("queues", a -> queues(a.cluster(), a.list("instances")));
    c.query("survey", a -> survey(a.cluster()));
  }

  private Queues queues(String cluster, List<String> instances) {
    int pending = 0;
    int changes = 0;
    for (String instance : instances) {
      Stat queue = store.client().getStat(PropertyPathBuilder.instanceMessage(cluster, instance));
      pending += queue.getNumChildren();
      changes += queue.getCversion();
    }
    return new Queues(pending, changes);
  }

  private Survey survey(String cluster) {
    HelixDataAccessor data = new ZKHelixDataAccessor(cluster, store.records());
    PropertyKey.Builder keys = data.keyBuilder();
    Map<String, Map<String, ZNRecord>> currentStates = new TreeMap<>();
    for (LiveInstance live : data.<LiveInstance>getChildValues(keys.liveInstances(), true)) {
      String instance = live.getInstanceName();
      currentStates.put(instance, children(data, keys.currentStates(instance, live.getEphemeralOwner())));
    }
    HelixProperty maintenance = data.getProperty(keys.maintenance());
    HelixProperty history = data.getProperty(keys.controllerLeaderHistory());
    return new Survey(children(data, keys.externalViews()), children(data, keys.idealStates()), currentStates,
        maintenance == null ? null : maintenance.getRecord(),
        history == null ? null : history.getRecord().getListField("MAINTENANCE_HISTORY"));
  }

  private static Map<String, ZNRecord> children(HelixDataAccessor data, PropertyKey parent) {
    Map<String, ZNRecord> records = new TreeMap<>();
    for (HelixProperty child : data.getChildValues(parent, false)) {
      records.put(child.getId(), child.getRecord());
    }
    return records;
  }
}
