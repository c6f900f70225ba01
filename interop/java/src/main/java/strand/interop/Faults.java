package strand.interop;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** The delays and failures that a test has ordered for a participant's transitions. */
final class Faults {
  /** An empty partition or target state matches any. */
  record Fault(String partition, String to, int delayMs, boolean fail) {
    boolean matches(String partition, String to) {
      return (this.partition.isEmpty() || this.partition.equals(partition)) && (this.to.isEmpty() || this.to.equals(to));
    }
  }

  private record Armed(Fault fault, CountDownLatch cleared) {}

  private final List<Armed> armed = new CopyOnWriteArrayList<>();

  synchronized void add(Fault fault) {
    armed.add(new Armed(fault, new CountDownLatch(1)));
  }

  /** Transitions that are being delayed go on at once, and succeed. */
  synchronized void clear() {
    armed.forEach(a -> a.cleared.countDown());
    armed.clear();
  }

  /** Lifts the faults that only delay, and leaves those that fail. */
  synchronized void endDelays() {
    armed.stream().filter(a -> !a.fault.fail).forEach(a -> a.cleared.countDown());
    armed.removeIf(a -> !a.fault.fail);
  }

  void apply(String partition, String to) throws InterruptedException {
    for (Armed a : armed) {
      if (!a.fault.matches(partition, to)) {
        continue;
      }
      boolean cleared = a.cleared.await(a.fault.delayMs, TimeUnit.MILLISECONDS);
      if (a.fault.fail && !cleared) {
        throw new IllegalStateException("ordered failure of " + partition + " to " + to);
      }
    }
  }
}
