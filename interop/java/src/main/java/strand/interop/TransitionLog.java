package strand.interop;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** A participant's transitions, in the order in which they began. */
final class TransitionLog {
  enum Outcome { RUNNING, DONE, FAILED, RESET }

  /** Times are RFC 3339; end is null while the transition runs. */
  record Entry(String resource, String partition, String from, String to, String sender,
      Outcome outcome, String start, String end) {}

  private final List<Entry> entries = new ArrayList<>();

  /** Returns the index to give to {@link #end}. */
  synchronized int begin(String resource, String partition, String from, String to, String sender) {
    entries.add(new Entry(resource, partition, from, to, sender, Outcome.RUNNING, Instant.now().toString(), null));
    return entries.size() - 1;
  }

  synchronized void end(int index, Outcome outcome) {
    Entry e = entries.get(index);
    entries.set(index,
        new Entry(e.resource, e.partition, e.from, e.to, e.sender, outcome, e.start, Instant.now().toString()));
  }

  synchronized List<Entry> entries() {
    return List.copyOf(entries);
  }
}
