package peers.workloads;

import java.io.Serializable;
import java.time.Duration;

/** A job and the size of its input. Engines serialise it on its way to their tasks. */
public abstract sealed class Workload implements Serializable permits WordCount, AdWindows, WindowJoin {
    /** The cores, and the tasks of each stage. */
    public static final int WORKERS = 2;

    int sourceTasks() {
        return WORKERS;
    }

    abstract Report report(Duration elapsed, Checksum result);
}
