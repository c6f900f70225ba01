package strand.interop;

import org.apache.helix.BaseDataAccessor;
import org.apache.helix.ConfigAccessor;
import org.apache.helix.HelixAdmin;
import org.apache.helix.manager.zk.ZKHelixAdmin;
import org.apache.helix.manager.zk.ZkBaseDataAccessor;
import org.apache.helix.zookeeper.api.client.HelixZkClient;
import org.apache.helix.zookeeper.api.client.RealmAwareZkClient;
import org.apache.helix.zookeeper.datamodel.ZNRecord;
import org.apache.helix.zookeeper.datamodel.serializer.ZNRecordSerializer;
import org.apache.helix.zookeeper.impl.factory.DedicatedZkClientFactory;

/** The ZooKeeper session behind admin calls and reads, opened on first use. */
final class Store {
  private final String zkAddress;
  private RealmAwareZkClient client;

  Store(String zkAddress) {
    this.zkAddress = zkAddress;
  }

  synchronized RealmAwareZkClient client() {
    if (client == null) {
      client = DedicatedZkClientFactory.getInstance().buildZkClient(
          new HelixZkClient.ZkConnectionConfig(zkAddress),
          new HelixZkClient.ZkClientConfig().setZkSerializer(new ZNRecordSerializer()));
    }
    return client;
  }

  HelixAdmin admin() {
    return new ZKHelixAdmin(client());
  }

  ConfigAccessor configs() {
    return new ConfigAccessor(client());
  }

  BaseDataAccessor<ZNRecord> records() {
    return new ZkBaseDataAccessor<>(client());
  }
}
