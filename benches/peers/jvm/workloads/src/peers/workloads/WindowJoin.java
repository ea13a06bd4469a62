package peers.workloads;

import java.time.Duration;

/** The window join of {@code benches/workloads/src/window_join.rs}. */
public final class WindowJoin extends Workload {
    public static final int WINDOW_MS = 1_000;

    private static final int KEYS = 50_000;
    private static final long SOURCE_ROWS_PER_MS = KEYS / WINDOW_MS / WORKERS;
    private static final int SOURCES = 2 * WORKERS;
    private static final double ROWS_AT_SCALE_1 = 300e6;

    public enum Side {
        LEFT,
        RIGHT
    }

    public record Row(long key, long value, long timeMs) {}

    private final long rowsPerSource;

    WindowJoin(double scale) {
        rowsPerSource = (long) (ROWS_AT_SCALE_1 * scale) / SOURCES;
    }

    public static Row row(Side side, int source, long index) {
        long number = index * SOURCES + 2L * source + side.ordinal();
        long key = Scramble.sparseId(Scramble.pick(number, KEYS));
        return new Row(key, number, EventTime.timeMs(index, SOURCE_ROWS_PER_MS));
    }

    public long rowsPerSource() {
        return rowsPerSource;
    }

    /** The end of the last window. */
    public long endMs() {
        return EventTime.windowStart(row(Side.LEFT, 0, rowsPerSource - 1).timeMs, WINDOW_MS) + WINDOW_MS;
    }

    /** One task merges the sources. */
    @Override
    int sourceTasks() {
        return 1;
    }

    @Override
    Report report(Duration elapsed, Checksum result) {
        return new Report(rowsPerSource * SOURCES, elapsed, RowHash.of(result.count(), result.hashes()));
    }
}
