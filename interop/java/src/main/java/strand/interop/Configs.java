package strand.interop;

import java.util.List;
import org.apache.helix.AccessOption;
import org.apache.helix.HelixException;
import org.apache.helix.PropertyPathBuilder;
import org.apache.helix.constants.InstanceConstants.InstanceOperation;
import org.apache.helix.model.InstanceConfig;
import org.apache.helix.zookeeper.datamodel.ZNRecord;
import org.apache.helix.zookeeper.datamodel.serializer.ZNRecordSerializer;
import org.apache.zookeeper.Op;

/** Writes whole records, and takes instances through operations in the way of each Helix release. */
final class Configs {
  private final Store store;

  Configs(Store store) {
    this.store = store;
  }

  void register(Commands c) {
    c.action("putRecord", a -> put(a.cluster(), a.text("folder"), a.record()));
    c.action("addConfiguredInstance", a -> add(a.cluster(), new InstanceConfig(a.record()), a.text("operation")));
    // Every release takes null for no operation, while 1.3.2 has no ENABLE.
    c.action("clearOperation", a -> store.admin().setInstanceOperation(a.cluster(), a.instance(), null));
    c.action("untagInstance", a -> store.admin().removeInstanceTag(a.cluster(), a.instance(), a.text("tag")));
    c.action("forceSwap", a -> forceSwap(a.cluster(), a.text("out"), a.text("in")));
  }

  private void put(String cluster, String folder, ZNRecord record) {
    String path = "/" + cluster + "/" + folder + "/" + record.getId();
    if (!store.records().set(path, record, AccessOption.PERSISTENT)) {
      throw new HelixException("could not write " + path);
    }
  }

  private void add(String cluster, InstanceConfig config, String operation) {
    if (!operation.isEmpty()) {
      config.setInstanceOperation(InstanceOperation.valueOf(operation));
    }
    store.admin().addInstance(cluster, config);
  }

  /** Helix's admin ignores its own flag for forcing a swap. Reflection lets this compile against 1.3.2. */
  private void forceSwap(String cluster, String out, String in) throws ReflectiveOperationException {
    InstanceConfig outgoing = store.admin().getInstanceConfig(cluster, out);
    InstanceConfig incoming = store.admin().getInstanceConfig(cluster, in);
    InstanceConfig.class.getMethod("overwriteInstanceConfig", InstanceConfig.class).invoke(incoming, outgoing);
    Op takeOver = overwrite(cluster, incoming);
    outgoing.setInstanceOperation(InstanceOperation.valueOf("UNKNOWN"));
    store.client().multi(List.of(takeOver, overwrite(cluster, outgoing)));
  }

  private static Op overwrite(String cluster, InstanceConfig config) {
    byte[] data = new ZNRecordSerializer().serialize(config.getRecord());
    return Op.setData(PropertyPathBuilder.instanceConfig(cluster, config.getId()), data, -1);
  }
}
