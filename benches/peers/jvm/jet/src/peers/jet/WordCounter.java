package peers.jet;

import com.hazelcast.jet.core.AbstractProcessor;
import com.hazelcast.jet.core.Inbox;
import peers.workloads.Run;
import peers.workloads.WordCounts;

final class WordCounter extends AbstractProcessor {
    private final WordCounts counts = new WordCounts();

    @Override
    protected void init(Context context) {
        Run.current().taskOpened();
    }

    @Override
    public void process(int ordinal, Inbox inbox) {
        inbox.drain(counts::add);
    }

    @Override
    public boolean complete() {
        Run.current().deliver(counts);
        return true;
    }
}
