package strand.interop;

import org.apache.helix.NotificationContext;
import org.apache.helix.model.Message;
import org.apache.helix.participant.statemachine.StateModel;
import org.apache.helix.participant.statemachine.StateModelFactory;
import org.apache.helix.participant.statemachine.StateModelInfo;
import org.apache.helix.participant.statemachine.Transition;
import org.apache.pinot.segment.local.data.manager.TableDataManager;

/** One segment on a server. Helix calls it by reflection, so it is public. */
@StateModelInfo(initialState = "OFFLINE", states = {"OFFLINE", "CONSUMING", "ONLINE", "DROPPED"})
public final class Replica extends StateModel {
  private final Tables tables;

  private Replica(Tables tables) {
    this.tables = tables;
  }

  @Transition(from = "*", to = "*")
  public void move(Message message, NotificationContext context) throws Exception {
    TableDataManager table = tables.open(message.getResourceName());
    String segment = message.getPartitionName();
    switch (message.getToState()) {
      case "ONLINE" -> table.addOnlineSegment(segment);
      case "CONSUMING" -> table.addConsumingSegment(segment);
      default -> table.offloadSegment(segment);
    }
  }

  static final class Factory extends StateModelFactory<Replica> {
    private final Tables tables;

    Factory(Tables tables) {
      this.tables = tables;
    }

    @Override
    public Replica createNewStateModel(String table, String segment) {
      return new Replica(tables);
    }
  }
}
