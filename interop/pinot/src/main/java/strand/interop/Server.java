package strand.interop;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import java.nio.file.Path;
import java.util.concurrent.atomic.LongAccumulator;
import org.apache.helix.HelixManager;
import org.apache.helix.HelixManagerFactory;
import org.apache.helix.InstanceType;
import org.apache.helix.model.InstanceConfig;
import org.apache.pinot.common.metrics.ServerMetrics;
import org.apache.pinot.common.utils.fetcher.SegmentFetcherFactory;
import org.apache.pinot.common.utils.helix.HelixHelper;
import org.apache.pinot.core.data.manager.realtime.SegmentBuildTimeLeaseExtender;
import org.apache.pinot.core.query.executor.ServerQueryExecutorV1Impl;
import org.apache.pinot.core.query.scheduler.QueryScheduler;
import org.apache.pinot.core.query.scheduler.QuerySchedulerFactory;
import org.apache.pinot.core.transport.ChannelHandlerFactory;
import org.apache.pinot.server.access.AllowAllAccessFactory;
import org.apache.pinot.server.realtime.ControllerLeaderLocator;
import org.apache.pinot.server.realtime.ServerSegmentCompletionProtocolHandler;
import org.apache.pinot.spi.accounting.ThreadAccountant;
import org.apache.pinot.spi.accounting.ThreadAccountantUtils;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.filesystem.PinotFSFactory;

/**
 * A Pinot server made of Pinot's own table managers, executor, scheduler and request handler. It has
 * no admin API and no gRPC port.
 */
final class Server {
  private static final PinotConfiguration DEFAULTS = new PinotConfiguration();
  private static boolean prepared;

  private Server() {}

  static void start(String zooKeeper, String cluster, int port, Path dir) throws Exception {
    String id = "Server_" + PinotMain.LOOPBACK + "_" + port;
    HelixManager helix = HelixManagerFactory.getZKHelixManager(cluster, id, InstanceType.PARTICIPANT, zooKeeper);
    prepareJvm(helix);
    Tables tables = new Tables(helix, dir);
    listen(port, requestHandler(id, tables));
    Replica.Factory replicas = new Replica.Factory(tables);
    helix.getStateMachineEngine().registerStateModelFactory("SegmentOnlineOfflineStateModel", replicas);
    helix.connect();

    InstanceConfig config = HelixHelper.getInstanceConfig(helix, id);
    config.setHostName(PinotMain.LOOPBACK);
    config.addTag("DefaultTenant_OFFLINE");
    config.addTag("DefaultTenant_REALTIME");
    HelixHelper.updateInstanceConfig(helix, config);
  }

  /** Sets up what Pinot keeps in static fields, which the servers of one JVM share. */
  private static synchronized void prepareJvm(HelixManager helix) throws Exception {
    if (prepared) {
      return;
    }
    prepared = true;
    PinotFSFactory.init(DEFAULTS);
    SegmentFetcherFactory.init(DEFAULTS);
    ControllerLeaderLocator.create(helix);
    ServerSegmentCompletionProtocolHandler.init(DEFAULTS);
    SegmentBuildTimeLeaseExtender.initExecutor();
  }

  private static ChannelHandler requestHandler(String id, Tables tables) throws Exception {
    ServerQueryExecutorV1Impl executor = new ServerQueryExecutorV1Impl();
    executor.init(DEFAULTS, tables.forQueries(), ServerMetrics.get());
    executor.start();
    ThreadAccountant accountant = ThreadAccountantUtils.getNoOpAccountant();
    LongAccumulator lastQueryTime = new LongAccumulator(Math::max, 0);
    QueryScheduler scheduler = QuerySchedulerFactory.create(DEFAULTS, id, executor, accountant, lastQueryTime);
    scheduler.start();
    return ChannelHandlerFactory.getInstanceRequestHandler(
        id, DEFAULTS, scheduler, new AllowAllAccessFactory().create(), accountant);
  }

  /** Takes the place of Pinot's QueryServer, which binds every address. */
  private static void listen(int port, ChannelHandler requests) throws InterruptedException {
    ChannelInitializer<SocketChannel> framed = new ChannelInitializer<>() {
      @Override
      protected void initChannel(SocketChannel channel) {
        channel.pipeline().addLast(
            ChannelHandlerFactory.getLengthFieldBasedFrameDecoder(),
            ChannelHandlerFactory.getLengthFieldPrepender(),
            requests);
      }
    };
    new ServerBootstrap()
        .group(new NioEventLoopGroup())
        .channel(NioServerSocketChannel.class)
        .childHandler(framed)
        .bind(PinotMain.LOOPBACK, port)
        .sync();
  }
}
