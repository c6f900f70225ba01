package strand.interop;

import org.apache.helix.manager.zk.ZKHelixDataAccessor;
import org.apache.helix.util.InstanceValidationUtil;

/** The check by which helix-rest decides whether an instance may be stopped. */
final class Stability {
  private Stability() {}

  static void register(Commands commands, Store store) {
    commands.query("instanceStable", a -> InstanceValidationUtil.isInstanceStable(
        new ZKHelixDataAccessor(a.cluster(), store.records()), a.instance()));
  }
}
