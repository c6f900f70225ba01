package strand.interop;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.helix.InstanceType;
import org.apache.helix.PropertyType;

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
    c.action("startController", a -> create(a, InstanceType.CONTROLLER).connect());
    c.action("startParticipant", this::startParticipant);
    c.action("startSpectator", this::startSpectator);

    c.query("session", a -> find(members, a).getSessionId());
    c.query("isLeader", a -> find(members, a).isLeader());
    c.action("expireSession", a -> find(members, a).expireSession());
    c.query("send", a -> Messages.send(find(members, a), a.object("criteria"), a.map("fields"), a.number("waitMs")));
    c.action("leave", this::leave);

    c.query("transitions", a -> find(participants, a).log.entries());
    c.action("addFault", a -> find(participants, a).faults.add(
        new Faults.Fault(a.text("partition"), a.text("to"), a.number("delayMs"), a.flag("fail"))));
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

  private void startParticipant(Args args) throws Exception {
    Member member = create(args, InstanceType.PARTICIPANT);
    participants.put(args.number("handle"), new Participant(member, args.list("models")));
    member.connect();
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
