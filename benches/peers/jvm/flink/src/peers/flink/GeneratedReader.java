package peers.flink;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.InputStatus;
import peers.workloads.Run;

/** A reader whose input is always at hand. */
abstract class GeneratedReader<T> implements SourceReader<T, SourceSplit> {
    /** Spreads the cost of a turn of the task's mailbox loop. */
    private static final int STEPS_PER_POLL = 64;

    /** Emits the next piece of input, if there is one. */
    abstract boolean step(ReaderOutput<T> output);

    @Override
    public final void start() {
        Run.current().taskOpened();
        Run.current().awaitStart();
    }

    @Override
    public final InputStatus pollNext(ReaderOutput<T> output) {
        for (int steps = 0; steps < STEPS_PER_POLL; steps++) {
            if (!step(output)) {
                return InputStatus.END_OF_INPUT;
            }
        }
        return InputStatus.MORE_AVAILABLE;
    }

    @Override
    public final CompletableFuture<Void> isAvailable() {
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public final List<SourceSplit> snapshotState(long checkpoint) {
        return List.of();
    }

    @Override
    public final void addSplits(List<SourceSplit> splits) {}

    @Override
    public final void notifyNoMoreSplits() {}

    @Override
    public final void close() {}
}
