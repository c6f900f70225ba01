package strand.interop;

import java.util.List;
import java.util.stream.Stream;
import org.apache.helix.HelixManager;
import org.apache.helix.customizedstate.CustomizedStateProvider;
import org.apache.helix.model.Message.MessageType;
import org.apache.helix.model.StateModelDefinition;
import org.apache.helix.participant.statemachine.StateModelFactory;

/** Equips a manager, before it connects, to run transitions and answer user messages. */
final class Participant {
  final TransitionLog log = new TransitionLog();
  final Faults faults = new Faults();
  final Answerer answerer;
  private final HelixManager manager;

  Participant(HelixManager manager, List<String> extraModels) {
    this.manager = manager;
    Stream<String> known = StateModels.all().stream()
        .filter(model -> model.getInitialState().equals(Replica.INITIAL_STATE))
        .map(StateModelDefinition::getId);
    Stream.concat(known, extraModels.stream()).distinct().forEach(
        model -> manager.getStateMachineEngine().registerStateModelFactory(model, new ReplicaFactory()));
    answerer = new Answerer(manager.getInstanceName());
    manager.getMessagingService().registerMessageHandlerFactory(MessageType.USER_DEFINE_MSG.name(), answerer);
  }

  /** An empty state removes the partition's entry. */
  void setCustomizedState(String type, String resource, String partition, String state) {
    CustomizedStateProvider provider = new CustomizedStateProvider(manager, manager.getInstanceName());
    if (state.isEmpty()) {
      provider.deletePerPartitionCustomizedState(type, resource, partition);
    } else {
      provider.updateCustomizedState(type, resource, partition, state);
    }
  }

  private final class ReplicaFactory extends StateModelFactory<Replica> {
    @Override
    public Replica createNewStateModel(String resource, String partition) {
      return new Replica(resource, partition, log, faults);
    }
  }
}
