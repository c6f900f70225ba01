package strand.interop;

import org.apache.helix.NotificationContext;
import org.apache.helix.model.Message;
import org.apache.helix.participant.statemachine.StateModel;
import org.apache.helix.participant.statemachine.StateModelInfo;
import org.apache.helix.participant.statemachine.Transition;

/** One partition of any state model. It is public because Helix calls it by reflection. */
@StateModelInfo(initialState = Replica.INITIAL_STATE, states = {})
public final class Replica extends StateModel {
  static final String INITIAL_STATE = "OFFLINE";

  private final String resource;
  private final String partition;
  private final TransitionLog log;
  private final Faults faults;

  Replica(String resource, String partition, TransitionLog log, Faults faults) {
    this.resource = resource;
    this.partition = partition;
    this.log = log;
    this.faults = faults;
  }

  @Transition(from = "*", to = "*")
  public void onTransition(Message message, NotificationContext context) throws InterruptedException {
    int entry = log.begin(resource, partition, message.getFromState(), message.getToState(), message.getMsgSrc());
    TransitionLog.Outcome outcome = TransitionLog.Outcome.FAILED;
    try {
      faults.apply(partition, message.getToState());
      outcome = TransitionLog.Outcome.DONE;
    } finally {
      log.end(entry, outcome);
    }
  }

  /** The inherited method would keep this transition out of the log. */
  @Override
  @Transition(from = "ERROR", to = "DROPPED")
  public void onBecomeDroppedFromError(Message message, NotificationContext context) throws InterruptedException {
    onTransition(message, context);
  }

  @Override
  public void reset() {
    if (!getCurrentState().equals(INITIAL_STATE)) {
      log.end(log.begin(resource, partition, getCurrentState(), INITIAL_STATE, ""), TransitionLog.Outcome.RESET);
    }
  }
}
