package strand.interop;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.helix.InstanceType;
import org.apache.helix.SystemPropertyKeys;
import org.apache.helix.manager.zk.ZKHelixManager;
import org.apache.helix.zookeeper.zkclient.ZkClient;
import org.apache.helix.zookeeper.zkclient.ZkConnection;
import org.apache.zookeeper.Watcher.Event.KeeperState;
import org.apache.zookeeper.ZooKeeper;

/** A Helix manager of any role, whose session can be expired on demand. */
final class Member extends ZKHelixManager {
  private final String zkAddress;

  private Member(String cluster, String name, InstanceType role, String zkAddress) {
    super(cluster, name, role, zkAddress);
    this.zkAddress = zkAddress;
  }

  /** Synchronized because the constructor takes its session timeout from a system property. */
  static synchronized Member create(String cluster, String name, InstanceType role, String zkAddress, int timeoutMs) {
    System.setProperty(SystemPropertyKeys.ZK_SESSION_TIMEOUT, Integer.toString(timeoutMs));
    return new Member(cluster, name, role, zkAddress);
  }

  /** Ends the session on the server, and returns once the member has opened another. */
  void expireSession() throws Exception {
    ZooKeeper old = handle();
    long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(1);
    while (handle() == old || !isConnected()) {
      if (System.nanoTime() > deadline) {
        throw new TimeoutException(getInstanceName() + " opened no new session");
      }
      // The member can win its session back before the twin closes it.
      if (old.getState().isConnected()) {
        closeFromTwin(old);
      }
      Thread.sleep(50);
    }
  }

  private ZooKeeper handle() {
    return ((ZkConnection) ((ZkClient) _zkclient).getConnection()).getZookeeper();
  }

  private void closeFromTwin(ZooKeeper owner) throws Exception {
    CountDownLatch answered = new CountDownLatch(1);
    try (ZooKeeper twin = new ZooKeeper(zkAddress, owner.getSessionTimeout(), event -> {
      if (event.getState() != KeeperState.Disconnected) {
        answered.countDown();
      }
    }, owner.getSessionId(), owner.getSessionPasswd())) {
      answered.await(10, TimeUnit.SECONDS);
    }
  }
}
