package strand.interop;

import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.helix.Criteria;
import org.apache.helix.HelixManager;
import org.apache.helix.InstanceType;
import org.apache.helix.messaging.AsyncCallback;
import org.apache.helix.model.Message;

/** Sends user messages and collects their replies. */
final class Messages {
  record Reply(String from, Map<String, String> result) {}

  record Delivery(int sent, List<Reply> replies) {}

  private Messages() {}

  /** With a wait of zero it asks for no replies. */
  static Delivery send(HelixManager sender, Args criteria, Map<String, String> fields, int waitMs) {
    Message message = new Message(Message.MessageType.USER_DEFINE_MSG, UUID.randomUUID().toString());
    message.setTgtSessionId("*");
    message.getRecord().getSimpleFields().putAll(fields);
    if (waitMs == 0) {
      return new Delivery(sender.getMessagingService().send(criteria(criteria), message), List.of());
    }
    Collector collector = new Collector();
    int sent = sender.getMessagingService().sendAndWait(criteria(criteria), message, collector, waitMs);
    return new Delivery(sent, collector.replies());
  }

  private static Criteria criteria(Args args) {
    Criteria criteria = new Criteria();
    criteria.setRecipientInstanceType(args.flag("controller") ? InstanceType.CONTROLLER : InstanceType.PARTICIPANT);
    criteria.setInstanceName(args.text("instance"));
    criteria.setResource(args.text("resource"));
    criteria.setPartition(args.text("partition"));
    criteria.setPartitionState(args.text("state"));
    criteria.setSessionSpecific(args.flag("sessionSpecific"));
    criteria.setSelfExcluded(!args.flag("includeSelf"));
    if (!args.text("source").isEmpty()) {
      criteria.setDataSource(Criteria.DataSource.valueOf(args.text("source")));
    }
    return criteria;
  }

  private static final class Collector extends AsyncCallback {
    synchronized List<Reply> replies() {
      return getMessageReplied().stream().map(m -> new Reply(m.getMsgSrc(), m.getResultMap())).toList();
    }

    @Override
    public void onTimeOut() {}

    @Override
    public void onReplyMessage(Message message) {}
  }
}
