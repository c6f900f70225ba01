package strand.interop;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.helix.HelixAdmin;
import org.apache.helix.InstanceType;
import org.apache.helix.manager.zk.ZKUtil;
import org.apache.helix.model.ClusterConfig;
import org.apache.helix.model.ControllerHistory;
import org.apache.helix.model.IdealState;
import org.apache.helix.model.InstanceConfig;
import org.apache.helix.model.MaintenanceSignal;
import org.apache.helix.zookeeper.datamodel.ZNRecord;
import org.apache.zookeeper.data.Stat;

/** Has Helix's admin read and validate all that an operator's tool may have written to a cluster. */
final class Audit {
  private final Store store;
  private final HelixAdmin admin;
  private final String cluster;
  private final List<String> objections = new ArrayList<>();

  private Audit(Store store, String cluster) {
    this.store = store;
    this.admin = store.admin();
    this.cluster = cluster;
  }

  /** Returns a line for each thing that Helix does not accept. */
  static List<String> objections(Store store, String cluster) {
    Audit audit = new Audit(store, cluster);
    audit.check("cluster", audit::checkCluster);
    return audit.objections;
  }

  private void check(String what, Callable<Boolean> accepted) {
    try {
      if (!accepted.call()) {
        objections.add(what + " is not valid");
      }
    } catch (Exception e) {
      objections.add(what + ": " + e);
    }
  }

  private boolean checkCluster() {
    ClusterConfig config = store.configs().getClusterConfig(cluster);
    for (String id : admin.getInstancesInCluster(cluster)) {
      check("instance " + id, () -> checkInstance(config, id));
    }
    for (String name : admin.getResourcesInCluster(cluster)) {
      check("resource " + name, () -> checkResource(admin.getResourceIdealState(cluster, name)));
    }
    for (String name : admin.getStateModelDefs(cluster)) {
      check("model " + name, () -> admin.getStateModelDef(cluster, name).isValid());
    }
    check("maintenance", this::checkMaintenance);
    checkTree("/" + cluster + "/PROPERTYSTORE");
    return ZKUtil.isClusterSetup(cluster, store.client()) && config.getClusterName().equals(cluster);
  }

  private boolean checkInstance(ClusterConfig clusterConfig, String id) {
    InstanceConfig config = admin.getInstanceConfig(cluster, id);
    config.getInstanceOperation(); // These parse their fields, and throw if they cannot.
    config.getDomainAsMap();
    config.getDisabledPartitionsMap();
    return config.isValid()
        && config.getInstanceName().equals(id)
        && config.validateTopologySettingInInstanceConfig(clusterConfig, id)
        && ZKUtil.isInstanceSetup(store.client(), cluster, id, InstanceType.PARTICIPANT);
  }

  private boolean checkResource(IdealState ideal) {
    return ideal.isValid()
        && ideal.getRebalanceMode() != IdealState.RebalanceMode.NONE
        && admin.getStateModelDef(cluster, ideal.getStateModelDefRef()) != null;
  }

  private boolean checkMaintenance() throws Exception {
    ZNRecord history = store.client().readData("/" + cluster + "/CONTROLLER/HISTORY");
    for (String entry : new ControllerHistory(history).getMaintenanceHistoryList()) {
      Args.JSON.readTree(entry);
    }
    ZNRecord signal = store.client().readData("/" + cluster + "/CONTROLLER/MAINTENANCE", true);
    return signal == null
        || new MaintenanceSignal(signal).getTriggeringEntity() != MaintenanceSignal.TriggeringEntity.UNKNOWN;
  }

  /** Each node is empty, or holds a record. */
  private void checkTree(String path) {
    Stat stat = new Stat();
    check(path, () -> store.client().readData(path, stat) != null || stat.getDataLength() == 0);
    store.client().getChildren(path).forEach(name -> checkTree(path + "/" + name));
  }
}
