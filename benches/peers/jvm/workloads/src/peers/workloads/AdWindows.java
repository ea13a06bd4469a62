package peers.workloads;

import java.time.Duration;

/** The Yahoo streaming benchmark of {@code benches/workloads/src/ad_windows.rs}. */
public final class AdWindows extends Workload {
    static final long WINDOW_MS = 10_000;

    private static final double EVENTS_AT_SCALE_1 = 750e6;

    private final long eventsPerSource;

    AdWindows(double scale) {
        eventsPerSource = (long) (EVENTS_AT_SCALE_1 * scale) / WORKERS;
    }

    /** Generates the source's pool of events. Call it before the clock starts. */
    public Views views(int source) {
        return new Views(source, eventsPerSource);
    }

    @Override
    Report report(Duration elapsed, Checksum result) {
        return new Report(eventsPerSource * WORKERS, elapsed, result.hashes());
    }
}
