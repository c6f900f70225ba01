package strand.interop;

import com.fasterxml.jackson.core.type.TypeReference;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.apache.helix.BucketDataAccessor;
import org.apache.helix.HelixConstants.ChangeType;
import org.apache.helix.HelixProperty;
import org.apache.helix.HelixRebalanceException;
import org.apache.helix.controller.dataproviders.ResourceControllerDataProvider;
import org.apache.helix.controller.rebalancer.waged.AssignmentMetadataStore;
import org.apache.helix.controller.rebalancer.waged.RebalanceAlgorithm;
import org.apache.helix.controller.rebalancer.waged.WagedRebalancer;
import org.apache.helix.controller.rebalancer.waged.constraints.ConstraintBasedAlgorithmFactory;
import org.apache.helix.controller.stages.CurrentStateOutput;
import org.apache.helix.model.ClusterConfig;
import org.apache.helix.model.IdealState;
import org.apache.helix.model.InstanceConfig;
import org.apache.helix.model.LiveInstance;
import org.apache.helix.model.Partition;
import org.apache.helix.model.Resource;
import org.apache.helix.model.ResourceAssignment;
import org.apache.helix.model.ResourceConfig;
import org.apache.helix.model.StateModelDefinition;
import org.apache.helix.zookeeper.datamodel.ZNRecord;

/** Helix's WAGED rebalancer on records that it is handed, with no ZooKeeper. It runs one cluster at a time. */
final class WagedBench {
  private final AtomicLong algorithmNanos = new AtomicLong();
  private final Map<String, Resource> resources = new HashMap<>();
  private ResourceControllerDataProvider data;
  private WagedRebalancer rebalancer;
  private Map<String, IdealState> placed;
  private CurrentStateOutput states;

  void register(Commands c) {
    c.action("wagedBegin", this::begin);
    c.action("wagedSetInstances", this::setInstances);
    c.query("wagedCompute", a -> compute());
    c.query("wagedLists", a -> lists());
    c.action("wagedCarryOut", a -> carryOut());
  }

  private synchronized void begin(Args args) {
    if (rebalancer != null) {
      rebalancer.close();
    }
    rebalancer = new Synchronous(timed());
    placed = Map.of();
    states = new CurrentStateOutput();

    List<IdealState> ideals = records(args, "ideals", IdealState::new);
    StateModelDefinition model = new StateModelDefinition(args.object("model").record());
    data = new ResourceControllerDataProvider(args.record().getId()) {
      @Override // Helix 1.3 has no setter.
      public StateModelDefinition getStateModelDef(String name) {
        return model;
      }
    };
    data.setClusterConfig(new ClusterConfig(args.record()));
    data.setResourceConfigMap(HelixProperty.convertListToMap(records(args, "configs", ResourceConfig::new)));
    data.setIdealStates(ideals);
    data.getRefreshedChangeTypes()
        .addAll(List.of(ChangeType.CLUSTER_CONFIG, ChangeType.RESOURCE_CONFIG, ChangeType.IDEAL_STATE));

    resources.clear();
    for (IdealState ideal : ideals) {
      Resource resource = new Resource(ideal.getResourceName());
      resource.setStateModelDefRef(ideal.getStateModelDefRef());
      ideal.getPartitionSet().forEach(resource::addPartition);
      resources.put(ideal.getResourceName(), resource);
    }
  }

  /** The rebalancer compares the records of the kinds that were refreshed, and so finds what changed. */
  private synchronized void setInstances(Args args) {
    data.setInstanceConfigMap(HelixProperty.convertListToMap(records(args, "configs", InstanceConfig::new)));
    data.setLiveInstances(args.list("live").stream().map(LiveInstance::new).toList());
    data.getRefreshedChangeTypes().addAll(List.of(ChangeType.INSTANCE_CONFIG, ChangeType.LIVE_INSTANCE));
    carryOut();
  }

  /** Returns the nanoseconds that the algorithm took, without building its model or mapping states. */
  private synchronized long compute() throws HelixRebalanceException {
    algorithmNanos.set(0);
    placed = rebalancer.computeNewIdealStates(data, resources, states);
    return algorithmNanos.get();
  }

  private synchronized Map<String, List<String>> lists() {
    Map<String, List<String>> lists = new HashMap<>();
    placed.values().forEach(ideal -> lists.putAll(ideal.getPreferenceLists()));
    return lists;
  }

  /** Has the live instances report the states that the last lists lead to. */
  private synchronized void carryOut() {
    Map<String, LiveInstance> live = data.getLiveInstances();
    states = new CurrentStateOutput();
    placed.forEach((resource, ideal) -> ideal.getPreferenceLists().forEach((partition, list) -> {
      for (String instance : list) {
        if (live.containsKey(instance)) {
          String state = instance.equals(list.get(0)) ? "MASTER" : "SLAVE";
          states.setCurrentState(resource, new Partition(partition), instance, state);
        }
      }
    }));
    System.gc(); // The next computation is not to pay for this garbage.
  }

  private RebalanceAlgorithm timed() {
    RebalanceAlgorithm algorithm =
        ConstraintBasedAlgorithmFactory.getInstance(ClusterConfig.DEFAULT_GLOBAL_REBALANCE_PREFERENCE);
    return model -> {
      long start = System.nanoTime();
      try {
        return algorithm.calculate(model);
      } finally {
        algorithmNanos.addAndGet(System.nanoTime() - start);
      }
    };
  }

  private static <T> List<T> records(Args args, String name, Function<ZNRecord, T> typed) {
    return Args.JSON.convertValue(args.node().required(name), new TypeReference<List<ZNRecord>>() {})
        .stream().map(typed).toList();
  }

  /** With this constructor, a computation waits for its global and its partial rebalance. */
  private static final class Synchronous extends WagedRebalancer {
    Synchronous(RebalanceAlgorithm algorithm) {
      super(new InMemory(), algorithm, Optional.empty());
    }

    /** A failure would otherwise be answered with the last assignment, and pass for one at rest. */
    @Override
    protected List<HelixRebalanceException.Type> failureTypesToPropagate() {
      return List.of(HelixRebalanceException.Type.values());
    }
  }

  /** Keeps assignments as they are, so that serializing them is not counted. */
  private static final class InMemory extends AssignmentMetadataStore {
    InMemory() {
      super((BucketDataAccessor) null, "bench");
      _globalBaseline = new HashMap<>();
      _bestPossibleAssignment = new HashMap<>();
    }

    @Override
    public synchronized void persistBaseline(Map<String, ResourceAssignment> baseline) {
      _globalBaseline = new HashMap<>(baseline);
    }

    @Override
    public synchronized void persistBestPossibleAssignment(Map<String, ResourceAssignment> best) {
      _bestPossibleAssignment = new HashMap<>(best);
      _bestPossibleVersion++;
    }

    @Override
    public void close() {}
  }
}
