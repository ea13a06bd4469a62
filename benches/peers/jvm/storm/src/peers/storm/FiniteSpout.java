package peers.storm;

import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.utils.Utils;
import peers.workloads.Run;

/** A spout that starts with the clock and comes to an end. */
abstract class FiniteSpout extends BaseRichSpout {
    /** Spreads the cost of a turn of the executor's loop. */
    private static final int STEPS_PER_CALL = 64;

    private static final int END_INTERVAL_MS = 2;

    /** A new worker's flush timer sleeps this long before its first tick. */
    private static final int FLUSH_DELAY_MS = 1_000;

    protected transient SpoutOutputCollector collector;

    void open(int task) {}

    /** Emits the next tuple, if there is one. */
    abstract boolean step();

    /**
     * Tells the bolts that no more will come. It is repeated, because a flush into a nearly full queue
     * leaves the rest of its batch behind until another tuple follows.
     */
    abstract void end();

    @Override
    public final void open(Map<String, Object> config, TopologyContext context, SpoutOutputCollector collector) {
        this.collector = collector;
        open(context.getThisTaskIndex());
    }

    @Override
    public final void activate() {
        Utils.sleep(FLUSH_DELAY_MS);
        Run.current().taskOpened();
        Run.current().awaitStart();
    }

    @Override
    public void nextTuple() {
        for (int steps = 0; steps < STEPS_PER_CALL; steps++) {
            if (!step()) {
                end();
                collector.flush();
                Utils.sleep(END_INTERVAL_MS);
                return;
            }
        }
    }
}
