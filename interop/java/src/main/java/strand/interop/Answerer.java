package strand.interop;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.helix.NotificationContext;
import org.apache.helix.messaging.handling.HelixTaskResult;
import org.apache.helix.messaging.handling.MessageHandler;
import org.apache.helix.messaging.handling.MultiTypeMessageHandlerFactory;
import org.apache.helix.model.Message;

/**
 * Records user messages and answers each with its instance's name, as INSTANCE, and the message's
 * own PAYLOAD. A message with the field FAIL fails, with that text as the reason.
 */
final class Answerer implements MultiTypeMessageHandlerFactory {
  private final String instance;
  private final List<Map<String, String>> received = new CopyOnWriteArrayList<>();

  Answerer(String instance) {
    this.instance = instance;
  }

  List<Map<String, String>> received() {
    return received;
  }

  @Override
  public MessageHandler createHandler(Message message, NotificationContext context) {
    return new MessageHandler(message, context) {
      @Override
      public HelixTaskResult handleMessage() {
        return answer(message);
      }

      @Override
      public void onError(Exception e, ErrorCode code, ErrorType type) {
        e.printStackTrace();
      }
    };
  }

  private HelixTaskResult answer(Message message) {
    Map<String, String> fields = new TreeMap<>(message.getRecord().getSimpleFields());
    received.add(fields);
    if (fields.containsKey("FAIL")) {
      throw new IllegalStateException(fields.get("FAIL"));
    }
    HelixTaskResult result = new HelixTaskResult();
    result.setSuccess(true);
    result.getTaskResultMap().put("INSTANCE", instance);
    result.getTaskResultMap().put("PAYLOAD", fields.getOrDefault("PAYLOAD", ""));
    return result;
  }

  @Override
  public List<String> getMessageTypes() {
    return List.of(Message.MessageType.USER_DEFINE_MSG.name());
  }

  @Override
  public void reset() {}
}
