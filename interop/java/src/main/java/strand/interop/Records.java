package strand.interop;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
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
