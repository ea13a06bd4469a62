package peers.jet;

import com.hazelcast.jet.core.AbstractProcessor;
import com.hazelcast.jet.core.Inbox;
import com.hazelcast.jet.core.Watermark;
import peers.workloads.Run;
import peers.workloads.ViewCounts;

final class ViewCounter extends AbstractProcessor {
    private final ViewCounts counts = new ViewCounts();

    @Override
    protected void init(Context context) {
        Run.current().taskOpened();
    }

    @Override
    public void process(int ordinal, Inbox inbox) {
        inbox.drain((View view) -> counts.add(view.timeMs(), view.campaign()));
    }

    @Override
    public boolean tryProcessWatermark(Watermark watermark) {
        counts.closeUntil(watermark.timestamp());
        return true;
    }

    @Override
    public boolean complete() {
        counts.closeUntil(Long.MAX_VALUE);
        Run.current().deliver(counts);
        return true;
    }
}
