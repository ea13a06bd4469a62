package peers.workloads;

import static peers.workloads.AdWindows.WINDOW_MS;

import it.unimi.dsi.fastutil.Hash;
import it.unimi.dsi.fastutil.longs.Long2LongOpenHashMap;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;

/** One task's tumbling counts. An engine's general windows would do more work for each view. */
public final class ViewCounts implements Part {
    private record Count(long windowStartMs, long campaign, long views) {}

    private final TreeMap<Long, Long2LongOpenHashMap> openWindows = new TreeMap<>();
    private final List<Count> closed = new ArrayList<>();
    // Views come in long runs from one window.
    private Long2LongOpenHashMap latest;
    private long latestStartMs;

    public void add(long timeMs, long campaign) {
        if (latest == null || timeMs < latestStartMs || timeMs >= latestStartMs + WINDOW_MS) {
            latestStartMs = EventTime.windowStart(timeMs, WINDOW_MS);
            latest = openWindows.computeIfAbsent(
                    latestStartMs,
                    _ -> new Long2LongOpenHashMap(Hash.DEFAULT_INITIAL_SIZE, Hash.VERY_FAST_LOAD_FACTOR));
        }
        latest.addTo(campaign, 1);
    }

    /** Closes the windows that are over, given that no view earlier than {@code watermarkMs} will come. */
    public void closeUntil(long watermarkMs) {
        var over = openWindows.headMap(watermarkMs - WINDOW_MS, true);
        over.forEach((startMs, counts) ->
                counts.forEach((campaign, views) -> closed.add(new Count(startMs, campaign, views))));
        over.clear();
        latest = null;
    }

    @Override
    public Checksum checksum() {
        return closed.stream()
                .map(row -> new Checksum(1, RowHash.of(row.windowStartMs, row.campaign, row.views)))
                .reduce(Checksum.EMPTY, Checksum::plus);
    }
}
