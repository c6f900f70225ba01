package strand.interop;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.helix.HelixConstants.ChangeType;
import org.apache.helix.HelixManager;
import org.apache.helix.HelixManagerFactory;
import org.apache.helix.InstanceType;
import org.apache.pinot.broker.broker.helix.ClusterChangeHandler;
import org.apache.pinot.broker.broker.helix.ClusterChangeMediator;
import org.apache.pinot.broker.routing.manager.BrokerRoutingManager;
import org.apache.pinot.common.metadata.ZKMetadataProvider;
import org.apache.pinot.common.metrics.BrokerMetrics;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.common.request.Expression;
import org.apache.pinot.common.request.PinotQuery;
import org.apache.pinot.common.request.QuerySource;
import org.apache.pinot.common.utils.LogicalTableConfigUtils;
import org.apache.pinot.common.utils.request.RequestUtils;
import org.apache.pinot.core.routing.RoutingTable;
import org.apache.pinot.core.routing.timeboundary.TimeBoundaryInfo;
import org.apache.pinot.core.transport.server.routing.stats.ServerRoutingStatsManager;
import org.apache.pinot.segment.local.utils.SchemaUtils;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.metrics.NoopPinotMetricsRegistry;

/** Pinot's routing manager, with a broker's default settings and nothing else of a broker. */
final class PinotRouting {
  /** One routing table. Its maps give each segment's server. */
  record Route(Map<String, String> required, Map<String, String> optional, List<String> unavailable, int pruned) {}

  private final HelixManager spectator;
  private final BrokerMetrics metrics = new BrokerMetrics(new NoopPinotMetricsRegistry());
  private final BrokerRoutingManager manager;

  PinotRouting(String zkAddress, String cluster) throws Exception {
    spectator = HelixManagerFactory.getZKHelixManager(cluster, "Broker_pinot", InstanceType.SPECTATOR, zkAddress);
    spectator.connect();
    PinotConfiguration config = new PinotConfiguration();
    manager = new BrokerRoutingManager(metrics, new ServerRoutingStatsManager(config, metrics), config);
    manager.init(spectator);
  }

  void refresh() {
    manager.processClusterChange(ChangeType.INSTANCE_CONFIG);
    manager.processClusterChange(ChangeType.EXTERNAL_VIEW);
  }

  /** From now on the manager hears of changes from Helix, as it does in a broker. */
  void follow() throws Exception {
    List<ClusterChangeHandler> handlers = List.of(manager);
    ClusterChangeMediator mediator = new ClusterChangeMediator(
        Map.of(ChangeType.IDEAL_STATE, handlers, ChangeType.EXTERNAL_VIEW, handlers, ChangeType.INSTANCE_CONFIG, handlers),
        metrics);
    mediator.start();
    spectator.addIdealStateChangeListener(mediator);
    spectator.addExternalViewChangeListener(mediator);
    spectator.addInstanceConfigChangeListener(mediator);
  }

  void build(String table) {
    manager.buildRouting(table);
  }

  /** Throws where Pinot's controller would refuse a table's schema, or a logical table. */
  void validate(String table) {
    var store = spectator.getHelixPropertyStore();
    SchemaUtils.validate(ZKMetadataProvider.getTableSchema(store, table), true);
    if (ZKMetadataProvider.isLogicalTableExists(store, table)) {
      LogicalTableConfigUtils.validateLogicalTableConfig(ZKMetadataProvider.getLogicalTableConfig(store, table));
    }
  }

  String boundary(String table) {
    TimeBoundaryInfo boundary = manager.getTimeBoundaryInfo(table);
    return boundary == null ? "" : boundary.getTimeValue();
  }

  List<Route> routes(String table, JsonNode filter, int ids) {
    BrokerRequest request = request(table, filter);
    return IntStream.range(0, ids).mapToObj(id -> route(manager.getRoutingTable(request, id))).toList();
  }

  /** Counts the segments that one routing table's servers must answer for. */
  int count(String table, JsonNode filter) {
    RoutingTable routed = manager.getRoutingTable(request(table, filter), 0);
    return routed.getServerInstanceToSegmentsMap().values().stream().mapToInt(s -> s.getSegments().size()).sum();
  }

  private static BrokerRequest request(String table, JsonNode filter) {
    PinotQuery query = new PinotQuery();
    query.setQueryOptions(new HashMap<>());
    if (!filter.path("op").asText().isEmpty()) {
      query.setFilterExpression(expression(filter));
    }
    BrokerRequest request = new BrokerRequest();
    request.setPinotQuery(query);
    request.setQuerySource(new QuerySource());
    request.getQuerySource().setTableName(table);
    return request;
  }

  private static Route route(RoutingTable table) {
    Route route = new Route(new HashMap<>(), new HashMap<>(), table.getUnavailableSegments(), table.getNumPrunedSegments());
    table.getServerInstanceToSegmentsMap().forEach((server, segments) -> {
      segments.getSegments().forEach(segment -> route.required().put(segment, server.getInstanceId()));
      segments.getOptionalSegments().forEach(segment -> route.optional().put(segment, server.getInstanceId()));
    });
    return route;
  }

  private static Expression expression(JsonNode filter) {
    List<Expression> operands = new ArrayList<>();
    filter.path("children").forEach(child -> operands.add(expression(child)));
    if (operands.isEmpty()) {
      operands.add(RequestUtils.getIdentifierExpression(filter.path("column").asText()));
      filter.path("values").forEach(value -> operands.add(RequestUtils.getLiteralExpression(value.asText())));
    }
    return RequestUtils.getFunctionExpression(filter.path("op").asText(), operands);
  }
}
