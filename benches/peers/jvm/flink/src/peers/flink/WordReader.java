package peers.flink;

import org.apache.flink.api.connector.source.ReaderOutput;
import peers.workloads.Lines;
import peers.workloads.Words;

/** Reads and splits in one operator. */
final class WordReader extends GeneratedReader<String> {
    private final Lines lines;
    private final Words words = new Words();

    WordReader(Lines lines) {
        this.lines = lines;
    }

    @Override
    boolean step(ReaderOutput<String> output) {
        String line = lines.next();
        if (line == null) {
            return false;
        }
        words.reset(line);
        for (String word; (word = words.next()) != null; ) {
            output.collect(word);
        }
        return true;
    }
}
