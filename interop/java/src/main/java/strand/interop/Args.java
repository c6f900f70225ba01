package strand.interop;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.List;
import java.util.Map;
import org.apache.helix.zookeeper.datamodel.ZNRecord;

/** The named arguments of a request. Asking for one that is missing is an error. */
record Args(JsonNode node) {
  static final ObjectMapper JSON = new ObjectMapper();

  String cluster() {
    return text("cluster");
  }

  String instance() {
    return text("instance");
  }

  String resource() {
    return text("resource");
  }

  ZNRecord record() {
    return JSON.convertValue(node.required("record"), ZNRecord.class);
  }

  String text(String name) {
    return node.required(name).asText();
  }

  int number(String name) {
    return node.required(name).asInt();
  }

  boolean flag(String name) {
    return node.required(name).asBoolean();
  }

  List<String> list(String name) {
    return JSON.convertValue(node.required(name), new TypeReference<List<String>>() {});
  }

  Map<String, String> map(String name) {
    return JSON.convertValue(node.required(name), new TypeReference<Map<String, String>>() {});
  }

  Args object(String name) {
    return new Args(node.required(name));
  }
}
