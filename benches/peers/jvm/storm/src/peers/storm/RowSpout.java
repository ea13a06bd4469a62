package peers.storm;

import static peers.workloads.WindowJoin.WINDOW_MS;
import static peers.workloads.Workload.WORKERS;

import java.util.List;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import peers.workloads.WindowJoin;
import peers.workloads.WindowJoin.Side;

/**
 * Every source of both sides, merged in order of time. Storm's windows lose rows when one source
 * gets further ahead of another than the lag.
 */
final class RowSpout extends FiniteSpout {
    /** Storm's windows push nothing back, and each one that closes scans all the tuples that wait. */
    private static final long MAX_LEAD_MS = 2 * WINDOW_MS;

    private static final Side[] SIDES = Side.values();

    private final WindowJoin input;
    private long index;
    private long timeMs;

    RowSpout(WindowJoin input) {
        this.input = input;
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        for (var side : SIDES) {
            declarer.declareStream(side.name(), new Fields("key", "value", "time"));
        }
    }

    @Override
    public void nextTuple() {
        if (timeMs < FoldingJoinBolt.joinedUntilMs() + MAX_LEAD_MS) {
            super.nextTuple();
        }
    }

    @Override
    boolean step() {
        if (index == input.rowsPerSource()) {
            return false;
        }
        for (var side : SIDES) {
            for (int source = 0; source < WORKERS; source++) {
                var row = WindowJoin.row(side, source, index);
                timeMs = row.timeMs();
                // Storm's windows exclude their start and include their end.
                collector.emit(side.name(), List.of(row.key(), row.value(), timeMs + 1));
            }
        }
        index++;
        return true;
    }

    /** Only later tuples close a window. Each task gets one a side, in a window that never closes. */
    @Override
    void end() {
        for (var side : SIDES) {
            for (long key = 0; key < WORKERS; key++) {
                collector.emit(side.name(), List.of(key, 0L, input.endMs() + WINDOW_MS));
            }
        }
    }
}
