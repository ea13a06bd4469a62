package peers.workloads;

/** The clock of the windowed workloads, as in {@code benches/workloads/src/event_time.rs}. */
public final class EventTime {
    public static final long START_MS = 1_700_000_000_000L;

    private EventTime() {}

    static long windowStart(long timeMs, long windowMs) {
        return timeMs - Math.floorMod(timeMs, windowMs);
    }

    static long timeMs(long index, long perMs) {
        return START_MS + index / perMs;
    }
}
