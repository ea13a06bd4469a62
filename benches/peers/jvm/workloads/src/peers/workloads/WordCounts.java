package peers.workloads;

import it.unimi.dsi.fastutil.Hash;
import it.unimi.dsi.fastutil.objects.Object2LongOpenHashMap;

/** The counts of the words that reach one task. */
public final class WordCounts implements Part {
    // Sparse, because each collision compares two strings.
    private final Object2LongOpenHashMap<String> counts =
            new Object2LongOpenHashMap<>(Hash.DEFAULT_INITIAL_SIZE, Hash.VERY_FAST_LOAD_FACTOR);

    public void add(String word) {
        counts.addTo(word, 1);
    }

    @Override
    public Checksum checksum() {
        return counts.object2LongEntrySet().stream()
                .map(row -> new Checksum(row.getLongValue(), RowHash.of(row.getKey(), row.getLongValue())))
                .reduce(Checksum.EMPTY, Checksum::plus);
    }
}
