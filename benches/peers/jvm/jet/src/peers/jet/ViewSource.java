package peers.jet;

import com.hazelcast.jet.core.AbstractProcessor;
import com.hazelcast.jet.core.Watermark;
import peers.workloads.AdWindows;
import peers.workloads.Run;
import peers.workloads.Views;

final class ViewSource extends AbstractProcessor {
    private final AdWindows input;
    private Views views;

    ViewSource(AdWindows input) {
        this.input = input;
    }

    @Override
    protected void init(Context context) {
        views = input.views(context.globalProcessorIndex());
        Run.current().taskOpened();
    }

    @Override
    public boolean complete() {
        return emitFromTraverser(0, this::nextItem);
    }

    private Object nextItem() {
        if (views.takeWatermark()) {
            return new Watermark(views.timeMs());
        }
        return views.advance() ? new View(views.timeMs(), views.campaign()) : null;
    }
}
