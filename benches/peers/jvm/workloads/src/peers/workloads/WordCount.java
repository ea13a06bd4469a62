package peers.workloads;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** The word count of {@code benches/workloads/src/word_count.rs}. */
public final class WordCount extends Workload {
    private static final double INPUT_BYTES = 300e6;

    private final String[] text;
    private final long passes;
    private final boolean acked;

    WordCount(Path file, double scale, boolean acked) throws IOException {
        // Not String.lines, which unlike Rust also ends a line at a lone carriage return.
        text = Files.readString(file).replaceFirst("\r?\n\\z", "").split("\r?\n", -1);
        passes = (long) Math.ceil(INPUT_BYTES * scale / Files.size(file));
        this.acked = acked;
    }

    /** Whether every line must be tracked until its words are counted. */
    public boolean acked() {
        return acked;
    }

    public Lines lines(int source) {
        long total = text.length * passes;
        return new Lines(text, total * source / WORKERS, total * (source + 1) / WORKERS);
    }

    @Override
    Report report(Duration elapsed, Checksum result) {
        return new Report(result.count(), elapsed, result.hashes());
    }
}
