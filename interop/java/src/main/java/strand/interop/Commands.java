package strand.interop;

import java.util.HashMap;
import java.util.Map;

/** The operations that a peer offers, by name. */
final class Commands {
  interface Query {
    Object run(Args args) throws Exception;
  }

  interface Action {
    void run(Args args) throws Exception;
  }

  private final Map<String, Query> byName = new HashMap<>();

  void query(String name, Query query) {
    byName.put(name, query);
  }

  void action(String name, Action action) {
    query(name, args -> {
      action.run(args);
      return null;
    });
  }

  Object run(String name, Args args) throws Exception {
    Query query = byName.get(name);
    if (query == null) {
      throw new IllegalArgumentException("unknown operation " + name);
    }
    return query.run(args);
  }
}
