package strand.interop;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.zookeeper.server.quorum.QuorumPeerMain;

/**
 * Runs a ZooKeeper server until standard input closes. The one argument is a zoo.cfg, which makes
 * it a standalone server or a member of an ensemble.
 */
public final class ZooKeeperMain {
  private ZooKeeperMain() {}

  public static void main(String[] args) {
    guardAgainstOrphaning();
    QuorumPeerMain.main(args);
  }

  /** Ends this JVM when its standard input closes. */
  static void guardAgainstOrphaning() {
    Thread orphanGuard = new Thread(ZooKeeperMain::haltWhenInputCloses, "orphan-guard");
    orphanGuard.setDaemon(true);
    orphanGuard.start();
  }

  private static void haltWhenInputCloses() {
    try {
      System.in.transferTo(OutputStream.nullOutputStream());
    } catch (IOException e) {
      e.printStackTrace();
    }
    Runtime.getRuntime().halt(0);
  }
}
