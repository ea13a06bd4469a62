package peers.flink;

import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import peers.workloads.Run;
import peers.workloads.WordCounts;

final class WordCounter extends AbstractStreamOperator<Void> implements OneInputStreamOperator<String, Void> {
    private transient WordCounts counts;

    @Override
    public void open() {
        counts = new WordCounts();
        Run.current().taskOpened();
    }

    @Override
    public void processElement(StreamRecord<String> word) {
        counts.add(word.getValue());
    }

    @Override
    public void finish() {
        Run.current().deliver(counts);
    }
}
