package strand.interop;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Set;
import org.apache.pinot.spi.data.readers.GenericRow;
import org.apache.pinot.spi.stream.StreamMessageDecoder;

/** Reads a JSON object as a row. Pinot converts the values to their columns' types. */
public final class JsonRows implements StreamMessageDecoder<byte[]> {
  static GenericRow fill(GenericRow row, JsonNode object) {
    for (Map.Entry<String, JsonNode> cell : object.properties()) {
      Class<?> type = cell.getValue().isArray() ? Object[].class : Object.class;
      row.putValue(cell.getKey(), Requests.JSON.convertValue(cell.getValue(), type));
    }
    return row;
  }

  @Override
  public void init(Map<String, String> properties, Set<String> columns, String topic) {}

  @Override
  public GenericRow decode(byte[] message, GenericRow row) {
    return decode(message, 0, message.length, row);
  }

  @Override
  public GenericRow decode(byte[] message, int offset, int length, GenericRow row) {
    try {
      return fill(row, Requests.JSON.readTree(message, offset, length));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
