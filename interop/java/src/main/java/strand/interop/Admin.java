package strand.interop;

import java.util.Map;
import java.util.Set;
import org.apache.helix.HelixAdmin;
import org.apache.helix.HelixException;
import org.apache.helix.api.status.ClusterManagementMode;
import org.apache.helix.api.status.ClusterManagementModeRequest;
import org.apache.helix.constants.InstanceConstants.InstanceOperation;
import org.apache.helix.model.CustomizedStateConfig;
import org.apache.helix.model.HelixConfigScope.ConfigScopeProperty;
import org.apache.helix.model.IdealState;
import org.apache.helix.model.InstanceConfig;
import org.apache.helix.model.StateModelDefinition;
import org.apache.helix.model.builder.HelixConfigScopeBuilder;
import org.apache.helix.tools.ClusterVerifiers.BestPossibleExternalViewVerifier;

/** What an operator does through Helix's own admin classes. */
final class Admin {
  private final Store store;

  Admin(Store store) {
    this.store = store;
  }

  void register(Commands commands) {
    registerCluster(commands);
    registerInstances(commands);
    registerResources(commands);
  }

  private void registerCluster(Commands c) {
    c.action("addCluster", a -> addCluster(a.cluster()));
    c.action("dropCluster", a -> admin().dropCluster(a.cluster()));
    c.action("addStateModel", a -> addStateModel(a.cluster(), new StateModelDefinition(a.record())));
    c.action("setClusterFields", a -> setClusterFields(a.cluster(), a.map("fields")));
    c.action("aggregateCustomizedStates", a -> admin().addCustomizedStateConfig(a.cluster(),
        new CustomizedStateConfig.Builder().setAggregationEnabledTypes(a.list("types")).build()));
    c.action("setMaintenance", a -> admin().manuallyEnableMaintenanceMode(a.cluster(), a.flag("on"), "test", null));
    c.action("setPaused", a -> admin().enableCluster(a.cluster(), !a.flag("on"), "test"));
    c.action("setFrozen", a -> setFrozen(a.cluster(), a.flag("on")));
    c.query("managementMode", a -> managementMode(a.cluster()));
    c.query("converged", this::converged);
    c.query("objections", a -> Audit.objections(store, a.cluster()));
  }

  private void registerInstances(Commands c) {
    c.action("addInstance", a -> admin().addInstance(a.cluster(), InstanceConfig.toInstanceConfig(a.instance())));
    c.action("dropInstance", a -> admin().dropInstance(a.cluster(), new InstanceConfig(a.instance())));
    c.query("instances", a -> admin().getInstancesInCluster(a.cluster()));
    c.action("addInstanceTag", a -> admin().addInstanceTag(a.cluster(), a.instance(), a.text("tag")));
    c.action("enableInstance", a -> admin().enableInstance(a.cluster(), a.instance(), a.flag("on")));
    c.action("setInstanceOperation", a -> admin().setInstanceOperation(
        a.cluster(), a.instance(), InstanceOperation.valueOf(a.text("operation"))));
    c.action("endInstanceOperation", a -> admin().setInstanceOperation(
        a.cluster(), a.instance(), (InstanceOperation) null));
    c.query("instanceOperation", a -> operationOf(admin().getInstanceConfig(a.cluster(), a.instance())));
    c.action("forceKillInstance", a -> HelixAdmin.class.getMethod("forceKillInstance", String.class, String.class)
        .invoke(admin(), a.cluster(), a.instance()));
    c.query("instanceConfig", a -> admin().getInstanceConfig(a.cluster(), a.instance()).getRecord());
    c.action("setInstanceConfig", a -> store.configs().setInstanceConfig(
        a.cluster(), a.record().getId(), new InstanceConfig(a.record())));
  }

  private void registerResources(Commands c) {
    c.action("addResource", a -> admin().addResource(
        a.cluster(), a.resource(), a.number("partitions"), a.text("model"), a.text("mode")));
    c.action("dropResource", a -> admin().dropResource(a.cluster(), a.resource()));
    c.query("resources", a -> admin().getResourcesInCluster(a.cluster()));
    c.action("setIdealState", a -> setIdealState(a.cluster(), new IdealState(a.record())));
    c.action("rebalance", a -> admin().rebalance(a.cluster(), a.resource(), a.number("replicas")));
    c.action("enableResource", a -> admin().enableResource(a.cluster(), a.resource(), a.flag("on")));
    c.action("enablePartitions", a -> admin().enablePartition(
        a.flag("on"), a.cluster(), a.instance(), a.resource(), a.list("partitions")));
    c.action("resetPartitions", a -> admin().resetPartition(
        a.cluster(), a.instance(), a.resource(), a.list("partitions")));
  }

  private HelixAdmin admin() {
    return store.admin();
  }

  /** Helix 1.3 returns the operation's name, and later releases an object that holds it. */
  private static String operationOf(InstanceConfig config) throws ReflectiveOperationException {
    Object operation = config.getInstanceOperation();
    if (operation instanceof String name) {
      return name;
    }
    return operation.getClass().getMethod("getOperation").invoke(operation).toString();
  }

  private void addCluster(String cluster) {
    if (!admin().addCluster(cluster)) {
      throw new HelixException("could not create cluster " + cluster);
    }
    StateModels.all().forEach(model -> addStateModel(cluster, model));
  }

  private void addStateModel(String cluster, StateModelDefinition model) {
    admin().addStateModelDef(cluster, model.getId(), model, true);
  }

  private void setClusterFields(String cluster, Map<String, String> fields) {
    admin().setConfig(new HelixConfigScopeBuilder(ConfigScopeProperty.CLUSTER).forCluster(cluster).build(), fields);
  }

  private void setIdealState(String cluster, IdealState ideal) {
    admin().setResourceIdealState(cluster, ideal.getResourceName(), ideal);
  }

  private void setFrozen(String cluster, boolean frozen) {
    admin().setClusterManagementMode(ClusterManagementModeRequest.newBuilder()
        .withClusterName(cluster)
        .withMode(frozen ? ClusterManagementMode.Type.CLUSTER_FREEZE : ClusterManagementMode.Type.NORMAL)
        .withReason("test")
        .build());
  }

  private String managementMode(String cluster) {
    ClusterManagementMode mode = admin().getClusterManagementMode(cluster);
    return mode == null ? "" : mode.getMode() + " " + mode.getStatus();
  }

  private boolean converged(Args args) {
    BestPossibleExternalViewVerifier verifier = new BestPossibleExternalViewVerifier.Builder(args.cluster())
        .setZkClient(store.client())
        .setResources(Set.copyOf(args.list("resources")))
        .build();
    try {
      return verifier.verifyByPolling(1000, 100);
    } finally {
      verifier.close();
    }
  }
}
