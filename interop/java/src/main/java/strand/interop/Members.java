package strand.interop;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.helix.InstanceType;
import org.apache.helix.PropertyType;
import org.apache.helix.controller.pipeline.Pipeline;

/** The controllers, participants and spectators of this process, by the handle that the caller chose. */
final class Members {
  private final String zkAddress;
  private final Map<Integer, Member> members = new ConcurrentHashMap<>();
  private final Map<Integer, Participant> participants = new ConcurrentHashMap<>();
  private final Map<Integer, Spectator> spectators = new ConcurrentHashMap<>();

  Members(String zkAddress) {
    this.zkAddress = zkAddress;
  }

  void register(Commands c) {
    c.action("startController", this::startController);
    c.action("startParticipant", this::startParticipant);
    c.action("startSpectator", this::startSpectator);

    c.query("session", a -> find(members, a).getSessionId());
    c.query("isLeader", a -> find(members, a).isLeader());
    c.action("expireSession", a -> find(members, a).expireSession());
    c.query("send", a -> Messages.send(find(members, a), a.object("criteria"), a.map("fields"), a.number("waitMs")));
    c.action("leave", this::leave);

    c.query("transitions", a -> find(participants, a).log.entries());
    c.action("forget", a -> participants.remove(a.number("handle")));
    c.action("addFault", a -> find(participants, a).faults.add(fault(a)));
    c.action("endDelays", a -> find(participants, a).faults.endDelays());
    c.action("clearFaults", a -> find(participants, a).faults.clear());
    c.query("received", a -> find(participants, a).answerer.received());
    c.action("setCustomizedState", a -> find(participants, a).setCustomizedState(
        a.text("type"), a.resource(), a.text("partition"), a.text("state")));

    c.query("table", a -> find(spectators, a).table());
  }

  private Member create(Args args, InstanceType role) {
    String address = args.text("zk").isEmpty() ? zkAddress : args.text("zk");
    Member member = Member.create(args.cluster(), args.instance(), role, address, args.number("sessionMs"));
    members.put(args.number("handle"), member);
    return member;
  }

  private void startController(Args args) throws Exception {
    Member member = create(args, InstanceType.CONTROLLER);
    if (args.node().has("withoutTasks")) {
      member.setEnabledControlPipelineTypes(Set.of(Pipeline.Type.DEFAULT));
    }
    member.connect();
  }

  private void startParticipant(Args args) throws Exception {
    Member member = create(args, InstanceType.PARTICIPANT);
    Participant participant = new Participant(member, args.list("models"));
    for (JsonNode fault : args.node().path("faults")) {
      participant.faults.add(fault(new Args(fault)));
    }
    participants.put(args.number("handle"), participant);
    member.connect();
  }

  private static Faults.Fault fault(Args args) {
    return new Faults.Fault(args.text("partition"), args.text("to"), args.number("delayMs"), args.flag("fail"));
  }

  private void startSpectator(Args args) throws Exception {
    PropertyType source = PropertyType.valueOf(args.text("source"));
    Member member = create(args, InstanceType.SPECTATOR);
    member.connect();
    spectators.put(args.number("handle"), new Spectator(member, source, args.list("types")));
  }

  /** A participant's entry stays, so that its log can be read after it has left. */
  private void leave(Args args) {
    Spectator spectator = spectators.remove(args.number("handle"));
    if (spectator != null) {
      spectator.close();
    }
    Member member = members.remove(args.number("handle"));
    if (member != null) {
      member.disconnect();
    }
  }

  private static <T> T find(Map<Integer, T> byHandle, Args args) {
    T found = byHandle.get(args.number("handle"));
    if (found == null) {
      throw new IllegalStateException("the member has left");
    }
    return found;
  }
}
