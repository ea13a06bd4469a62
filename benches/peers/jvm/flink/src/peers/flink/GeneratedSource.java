package peers.flink;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** A source whose readers know their share from their index, so that it has no splits and no state. */
record GeneratedSource<T>(Readers<T> readers) implements Source<T, SourceSplit, Void> {
    interface Readers<T> extends Serializable {
        GeneratedReader<T> open(int task);
    }

    @Override
    public Boundedness getBoundedness() {
        return Boundedness.BOUNDED;
    }

    @Override
    public SourceReader<T, SourceSplit> createReader(SourceReaderContext context) {
        return readers.open(context.getIndexOfSubtask());
    }

    @Override
    public SplitEnumerator<SourceSplit, Void> createEnumerator(SplitEnumeratorContext<SourceSplit> context) {
        return new NoSplits();
    }

    @Override
    public SplitEnumerator<SourceSplit, Void> restoreEnumerator(
            SplitEnumeratorContext<SourceSplit> context, Void checkpoint) {
        return new NoSplits();
    }

    @Override
    public SimpleVersionedSerializer<SourceSplit> getSplitSerializer() {
        return new NoState<>();
    }

    @Override
    public SimpleVersionedSerializer<Void> getEnumeratorCheckpointSerializer() {
        return new NoState<>();
    }

    private static final class NoSplits implements SplitEnumerator<SourceSplit, Void> {
        @Override
        public void start() {}

        @Override
        public void handleSplitRequest(int task, String host) {}

        @Override
        public void addSplitsBack(List<SourceSplit> splits, int task) {}

        @Override
        public void addReader(int task) {}

        @Override
        public Void snapshotState(long checkpoint) {
            return null;
        }

        @Override
        public void close() {}
    }

    private static final class NoState<S> implements SimpleVersionedSerializer<S> {
        @Override
        public int getVersion() {
            return 0;
        }

        @Override
        public byte[] serialize(S state) {
            return new byte[0];
        }

        @Override
        public S deserialize(int version, byte[] bytes) {
            return null;
        }
    }
}
