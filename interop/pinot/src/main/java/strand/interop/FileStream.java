package strand.interop;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.pinot.spi.stream.BytesStreamMessage;
import org.apache.pinot.spi.stream.LongMsgOffset;
import org.apache.pinot.spi.stream.MessageBatch;
import org.apache.pinot.spi.stream.OffsetCriteria;
import org.apache.pinot.spi.stream.PartitionGroupConsumer;
import org.apache.pinot.spi.stream.PartitionGroupConsumptionStatus;
import org.apache.pinot.spi.stream.StreamConsumerFactory;
import org.apache.pinot.spi.stream.StreamMessage;
import org.apache.pinot.spi.stream.StreamMessageMetadata;
import org.apache.pinot.spi.stream.StreamMetadataProvider;
import org.apache.pinot.spi.stream.StreamPartitionMsgOffset;

/**
 * A stream that is a folder, with a file for each partition, named by its number. A message is a
 * line, and its offset is its position in the file.
 */
public final class FileStream extends StreamConsumerFactory {
  private File folder() {
    return new File(_streamConfig.getStreamConfigsMap().get("stream.file.folder"));
  }

  private File file(int partition) {
    return new File(folder(), Integer.toString(partition));
  }

  @Override
  public StreamMetadataProvider createStreamMetadataProvider(String client) {
    return createPartitionMetadataProvider(client, 0);
  }

  @Override
  public StreamMetadataProvider createPartitionMetadataProvider(String client, int partition) {
    return new StreamMetadataProvider() {
      @Override
      public int fetchPartitionCount(long timeoutMs) {
        return folder().list().length;
      }

      @Override
      public StreamPartitionMsgOffset fetchStreamPartitionOffset(OffsetCriteria which, long timeoutMs) {
        return new LongMsgOffset(which.isSmallest() ? 0 : file(partition).length());
      }

      @Override
      public boolean supportsOffsetLag() {
        return false;
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public PartitionGroupConsumer createPartitionGroupConsumer(String client, PartitionGroupConsumptionStatus status) {
    File file = file(status.getStreamPartitionGroupId());
    return new PartitionGroupConsumer() {
      @Override
      public MessageBatch<byte[]> fetchMessages(StreamPartitionMsgOffset from, int timeoutMs) {
        return read(file, ((LongMsgOffset) from).getOffset());
      }

      @Override
      public void close() {}
    };
  }

  /** Reads the whole lines from an offset on. A line that is still being written is left for later. */
  private static Batch read(File file, long from) {
    byte[] rest;
    try (RandomAccessFile input = new RandomAccessFile(file, "r")) {
      rest = new byte[(int) (input.length() - from)];
      input.seek(from);
      input.readFully(rest);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    List<StreamMessage<byte[]>> messages = new ArrayList<>();
    int start = 0;
    for (int i = 0; i < rest.length; i++) {
      if (rest[i] == '\n') {
        StreamMessageMetadata position = new StreamMessageMetadata.Builder()
            .setOffset(new LongMsgOffset(from + start), new LongMsgOffset(from + i + 1))
            .setRecordIngestionTimeMs(file.lastModified())
            .build();
        messages.add(new BytesStreamMessage(Arrays.copyOfRange(rest, start, i), position));
        start = i + 1;
      }
    }
    return new Batch(messages, from, start);
  }

  private record Batch(List<StreamMessage<byte[]>> messages, long from, int size) implements MessageBatch<byte[]> {
    @Override
    public int getMessageCount() {
      return messages.size();
    }

    @Override
    public StreamMessage<byte[]> getStreamMessage(int index) {
      return messages.get(index);
    }

    @Override
    public StreamPartitionMsgOffset getOffsetOfNextBatch() {
      return new LongMsgOffset(from + size);
    }

    @Override
    public long getSizeInBytes() {
      return size;
    }
  }
}
