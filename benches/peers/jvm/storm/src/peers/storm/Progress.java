package peers.storm;

import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import peers.workloads.Workload;

/** Watermarks and the end of the input, which Storm leaves to its users. They travel on a stream of their own. */
final class Progress {
    static final String STREAM = "progress";
    static final long END = Long.MAX_VALUE;

    private final Map<Integer, Long> timesByTask = new HashMap<>();

    static void declare(OutputFieldsDeclarer declarer) {
        declarer.declareStream(STREAM, new Fields("time"));
    }

    static boolean isReport(Tuple tuple) {
        return STREAM.equals(tuple.getSourceStreamId());
    }

    /** Takes one task's report, and returns the time that all tasks upstream have reached. */
    long advance(Tuple report) {
        timesByTask.put(report.getSourceTask(), report.getLong(0));
        return timesByTask.size() < Workload.WORKERS ? 0 : Collections.min(timesByTask.values());
    }
}
