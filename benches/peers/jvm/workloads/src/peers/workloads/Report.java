package peers.workloads;

import java.time.Duration;

/** The result line that the driver reads. */
record Report(long records, Duration elapsed, long digest) {
    String json() {
        double millionsPerSecond = records * 1e3 / elapsed.toNanos();
        return "{\"figure\":%s,\"digest\":%s}".formatted(millionsPerSecond, Long.toUnsignedString(digest));
    }
}
