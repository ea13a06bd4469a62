package peers.flink;

import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import peers.workloads.Run;
import peers.workloads.ViewCounts;

final class ViewCounter extends AbstractStreamOperator<Void> implements OneInputStreamOperator<Long, Void> {
    private transient ViewCounts counts;

    @Override
    public void open() {
        counts = new ViewCounts();
        Run.current().taskOpened();
    }

    @Override
    public void processElement(StreamRecord<Long> view) {
        counts.add(view.getTimestamp(), view.getValue());
    }

    /** Flink ends a bounded stream with the greatest watermark, which closes the last window. */
    @Override
    public void processWatermark(Watermark watermark) {
        counts.closeUntil(watermark.getTimestamp());
    }

    @Override
    public void finish() {
        Run.current().deliver(counts);
    }
}
