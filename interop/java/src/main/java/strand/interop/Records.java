package strand.interop;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.helix.AccessOption;
import org.apache.helix.HelixException;
import org.apache.helix.HelixProperty;
import org.apache.helix.PropertyPathBuilder;
import org.apache.helix.zookeeper.datamodel.ZNRecord;

/** Reads records as Helix's typed classes see them, and writes the property store. */
final class Records {
  record Reading(ZNRecord record, boolean valid, Map<String, String> values) {}

  private final Store store;

  Records(Store store) {
    this.store = store;
  }

  void register(Commands c) {
    c.query("read", a -> read("/" + a.cluster() + "/" + a.text("path"), a.text("class"), a.list("getters")));
    c.query("enums", a -> enumsIn(Class.forName("org.apache.helix." + a.text("class"))));
    c.query("externalView", this::externalView);
    c.action("setProperty", a -> write(PropertyPathBuilder.propertyStore(a.cluster()) + "/" + a.text("path"), a.record()));
  }

  private Reading read(String path, String className, List<String> getters) throws ReflectiveOperationException {
    ZNRecord record = store.records().get(path, null, AccessOption.PERSISTENT);
    if (record == null) {
      throw new HelixException("no readable record at " + path);
    }
    HelixProperty typed = className.isEmpty()
        ? new HelixProperty(record)
        : Class.forName("org.apache.helix.model." + className)
            .asSubclass(HelixProperty.class).getConstructor(ZNRecord.class).newInstance(record);
    Map<String, String> values = new TreeMap<>();
    for (String getter : getters) {
      values.put(getter, String.valueOf(typed.getClass().getMethod(getter).invoke(typed)));
    }
    return new Reading(record, typed.isValid(), values);
  }

  /** Returns the constants of a class that is an enum, and of the enums that it declares, by simple name. */
  private static Map<String, List<String>> enumsIn(Class<?> type) {
    Map<String, List<String>> enums = new TreeMap<>();
    Stream.concat(Stream.of(type), Stream.of(type.getDeclaredClasses())).filter(Class::isEnum).forEach(
        e -> enums.put(e.getSimpleName(), Stream.of(e.getEnumConstants()).map(c -> ((Enum<?>) c).name()).toList()));
    return enums;
  }

  private Map<String, Map<String, String>> externalView(Args args) {
    HelixProperty view = store.admin().getResourceExternalView(args.cluster(), args.resource());
    return view == null ? null : view.getRecord().getMapFields();
  }

  private void write(String path, ZNRecord record) {
    if (!store.records().set(path, record, AccessOption.PERSISTENT)) {
      throw new HelixException("could not write " + path);
    }
  }
}
