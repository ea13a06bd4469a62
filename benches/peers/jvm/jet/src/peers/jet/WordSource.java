package peers.jet;

import com.hazelcast.jet.core.AbstractProcessor;
import peers.workloads.Lines;
import peers.workloads.Run;
import peers.workloads.WordCount;
import peers.workloads.Words;

/** Reads and splits in one processor, which saves a queue. */
final class WordSource extends AbstractProcessor {
    private final WordCount input;
    private final Words words = new Words();
    private Lines lines;

    WordSource(WordCount input) {
        this.input = input;
    }

    @Override
    protected void init(Context context) {
        lines = input.lines(context.globalProcessorIndex());
        Run.current().taskOpened();
    }

    @Override
    public boolean complete() {
        return emitFromTraverser(0, this::nextWord);
    }

    private String nextWord() {
        String word;
        while ((word = words.next()) == null) {
            String line = lines.next();
            if (line == null) {
                return null;
            }
            words.reset(line);
        }
        return word;
    }
}
