package strand.interop;

import java.lang.reflect.Array;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.helix.HelixManager;
import org.apache.pinot.common.metadata.ZKMetadataProvider;
import org.apache.pinot.core.data.manager.InstanceDataManager;
import org.apache.pinot.core.data.manager.LogicalTableContext;
import org.apache.pinot.core.data.manager.provider.DefaultTableDataManagerProvider;
import org.apache.pinot.segment.local.data.manager.TableDataManager;
import org.apache.pinot.segment.local.utils.SegmentLocks;
import org.apache.pinot.segment.local.utils.ServerReloadJobStatusCache;
import org.apache.pinot.spi.config.instance.InstanceDataManagerConfig;
import org.apache.pinot.spi.config.table.TableConfig;
import org.apache.pinot.spi.data.LogicalTableConfig;
import org.apache.pinot.spi.data.Schema;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.utils.ReadMode;

/** The tables that one server holds. */
final class Tables {
  private final HelixManager helix;
  private final DefaultTableDataManagerProvider provider = new DefaultTableDataManagerProvider();
  private final Map<String, TableDataManager> byName = new ConcurrentHashMap<>();

  Tables(HelixManager helix, Path dir) {
    this.helix = helix;
    String id = helix.getInstanceName();
    provider.init(settings(id, dir), helix, new SegmentLocks(), null, new ServerReloadJobStatusCache(id));
  }

  /** Returns a typed table's manager, which it starts at the first call. */
  TableDataManager open(String table) {
    return byName.computeIfAbsent(table, name -> {
      TableDataManager manager = provider.getTableDataManager(config(name), schema(name));
      manager.start();
      return manager;
    });
  }

  /** The few methods of Pinot's wide interface that its query executor calls. */
  InstanceDataManager forQueries() {
    return implement(InstanceDataManager.class, (self, method, args) -> switch (method.getName()) {
      case "getInstanceId" -> helix.getInstanceName();
      case "getTableDataManager" -> byName.get((String) args[0]);
      case "getLogicalTableContext" -> logical((String) args[0]);
      default -> throw new UnsupportedOperationException(method.getName());
    });
  }

  private LogicalTableContext logical(String table) {
    LogicalTableConfig logical = ZKMetadataProvider.getLogicalTableConfig(helix.getHelixPropertyStore(), table);
    TableConfig offline = config(logical.getRefOfflineTableName());
    TableConfig realtime = config(logical.getRefRealtimeTableName());
    return new LogicalTableContext(logical, schema(table), offline, realtime);
  }

  private TableConfig config(String table) {
    return table == null ? null : ZKMetadataProvider.getTableConfig(helix.getHelixPropertyStore(), table);
  }

  private Schema schema(String table) {
    return ZKMetadataProvider.getTableSchema(helix.getHelixPropertyStore(), table);
  }

  /** A setting that is not named here is null, false or zero, which turns its feature off. */
  private static InstanceDataManagerConfig settings(String id, Path dir) {
    return implement(InstanceDataManagerConfig.class, (self, method, args) -> switch (method.getName()) {
      case "getInstanceId" -> id;
      case "getInstanceDataDir" -> dir.resolve("data").toString();
      case "getInstanceSegmentTarDir" -> dir.resolve("tar").toString();
      case "getReadMode" -> ReadMode.mmap;
      case "getConfig", "getUpsertConfig", "getDedupConfig" -> new PinotConfiguration();
      case "getTierConfigs" -> Map.of();
      case "getDeletedSegmentsCacheSize" -> 10_000;
      case "getDeletedSegmentsCacheTtlMinutes" -> 2;
      default -> zeroOf(method.getReturnType());
    });
  }

  private static Object zeroOf(Class<?> type) {
    return Array.get(Array.newInstance(type, 1), 0);
  }

  private static <T> T implement(Class<T> type, InvocationHandler methods) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, methods));
  }
}
