package strand.interop;

import java.util.ArrayList;
import java.util.List;
import org.apache.helix.model.BuiltInStateModelDefinitions;
import org.apache.helix.model.StateModelDefinition;

/** The state models that a new cluster gets and that participants run. */
final class StateModels {
  private StateModels() {}

  static List<StateModelDefinition> all() {
    List<StateModelDefinition> models = new ArrayList<>();
    for (BuiltInStateModelDefinitions builtIn : BuiltInStateModelDefinitions.values()) {
      models.add(builtIn.getStateModelDefinition());
    }
    models.add(pinotModel("SegmentOnlineOfflineStateModel", "ONLINE", "CONSUMING")
        .addTransition("CONSUMING", "ONLINE").build());
    models.add(pinotModel("BrokerResourceOnlineOfflineStateModel", "ONLINE").build());
    return models;
  }

  /** In Pinot's models every state is one hop from OFFLINE and from DROPPED. */
  private static StateModelDefinition.Builder pinotModel(String name, String... servingStates) {
    StateModelDefinition.Builder model = new StateModelDefinition.Builder(name).initialState("OFFLINE");
    int priority = 0;
    for (String state : servingStates) {
      model.addState(state, ++priority)
          .dynamicUpperBound(state, "R")
          .addTransition("OFFLINE", state)
          .addTransition(state, "OFFLINE")
          .addTransition(state, "DROPPED");
    }
    return model.addState("OFFLINE", ++priority).addState("DROPPED", ++priority).addTransition("OFFLINE", "DROPPED");
  }
}
