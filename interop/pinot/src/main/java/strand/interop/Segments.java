package strand.interop;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.pinot.common.utils.TarCompressionUtils;
import org.apache.pinot.segment.local.segment.creator.impl.SegmentIndexCreationDriverImpl;
import org.apache.pinot.segment.local.segment.readers.GenericRowRecordReader;
import org.apache.pinot.segment.spi.creator.SegmentGeneratorConfig;
import org.apache.pinot.spi.config.table.TableConfig;
import org.apache.pinot.spi.data.Schema;
import org.apache.pinot.spi.data.readers.GenericRow;
import org.apache.pinot.spi.utils.JsonUtils;

/** Builds offline segments. */
final class Segments {
  private Segments() {}

  /** Builds a segment from a name, a table config, a schema and rows, and returns the archive to upload. */
  static Path build(JsonNode args, Path dir) throws Exception {
    String name = args.required("name").asText();
    TableConfig table = JsonUtils.jsonNodeToObject(args.required("config"), TableConfig.class);
    Schema schema = Schema.fromString(args.required("schema").toString());
    List<GenericRow> rows = new ArrayList<>();
    for (JsonNode row : args.required("rows")) {
      rows.add(JsonRows.fill(new GenericRow(), row));
    }

    SegmentGeneratorConfig config = new SegmentGeneratorConfig(table, schema);
    config.setSegmentName(name);
    config.setOutDir(dir.toString());
    SegmentIndexCreationDriverImpl driver = new SegmentIndexCreationDriverImpl();
    driver.init(config, new GenericRowRecordReader(rows));
    driver.build();

    Path archive = dir.resolve(name + ".tar.gz");
    TarCompressionUtils.createCompressedTarFile(driver.getOutputDirectory(), archive.toFile());
    return archive;
  }
}
