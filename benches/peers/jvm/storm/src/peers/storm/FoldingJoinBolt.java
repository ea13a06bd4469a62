package peers.storm;

import static peers.workloads.WindowJoin.Side.LEFT;
import static peers.workloads.WindowJoin.Side.RIGHT;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;
import org.apache.storm.bolt.JoinBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.windowing.TupleWindow;
import peers.workloads.EventTime;
import peers.workloads.JoinedRows;
import peers.workloads.Run;
import peers.workloads.WindowJoin;
import peers.workloads.Workload;

/** Storm's own join, whose rows are folded where they are made, as the other peers' are. */
final class FoldingJoinBolt extends JoinBolt {
    /** Each task writes its own entry, and the spouts read them all. */
    private static final AtomicLongArray JOINED_UNTIL_MS = new AtomicLongArray(Workload.WORKERS);

    private final long endMs;
    private transient JoinedRows rows;
    private int task;

    FoldingJoinBolt(WindowJoin input) {
        super(Selector.STREAM, LEFT.name(), "key");
        endMs = input.endMs();
        join(RIGHT.name(), "key", LEFT.name());
        select("%s:key,%s:value,%s:value".formatted(LEFT, LEFT, RIGHT));
        withTumblingWindow(Duration.of(WindowJoin.WINDOW_MS));
        withTimestampExtractor(tuple -> tuple.getLong(2));
        // More rows may follow in the same millisecond.
        withLag(Duration.of(1));
    }

    /** The end of the last window that every task has joined. */
    static long joinedUntilMs() {
        long earliest = Long.MAX_VALUE;
        for (int task = 0; task < Workload.WORKERS; task++) {
            earliest = Math.min(earliest, JOINED_UNTIL_MS.get(task));
        }
        return earliest;
    }

    @Override
    public void prepare(Map<String, Object> config, TopologyContext context, OutputCollector collector) {
        rows = new JoinedRows();
        task = context.getThisTaskIndex();
        JOINED_UNTIL_MS.set(task, EventTime.START_MS);
        super.prepare(config, context, new OutputCollector(collector) {
            @Override
            public List<Integer> emit(String stream, Collection<Tuple> anchors, List<Object> row) {
                rows.add((Long) row.get(0), (Long) row.get(1), (Long) row.get(2));
                return List.of();
            }
        });
        Run.current().taskOpened();
    }

    @Override
    public void execute(TupleWindow window) {
        super.execute(window);
        JOINED_UNTIL_MS.set(task, window.getEndTimestamp());
        if (window.getEndTimestamp() == endMs) {
            Run.current().deliver(rows);
        }
    }
}
