package peers.flink;

import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;
import peers.workloads.Views;

/** Emits each view's campaign, with its time as the record's timestamp. */
final class ViewReader extends GeneratedReader<Long> {
    private final Views views;

    ViewReader(Views views) {
        this.views = views;
    }

    @Override
    boolean step(ReaderOutput<Long> output) {
        if (!views.advance()) {
            return false;
        }
        output.collect(views.campaign(), views.timeMs());
        if (views.takeWatermark()) {
            output.emitWatermark(new Watermark(views.timeMs()));
        }
        return true;
    }
}
