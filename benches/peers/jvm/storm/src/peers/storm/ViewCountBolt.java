package peers.storm;

import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Tuple;
import peers.workloads.Run;
import peers.workloads.ViewCounts;

/** Not a windowed bolt, which would keep every tuple until its window closed. */
final class ViewCountBolt extends BaseRichBolt {
    private transient ViewCounts counts;
    private transient Progress progress;

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {}

    @Override
    public void prepare(Map<String, Object> config, TopologyContext context, OutputCollector collector) {
        counts = new ViewCounts();
        progress = new Progress();
        Run.current().taskOpened();
    }

    @Override
    public void execute(Tuple tuple) {
        if (!Progress.isReport(tuple)) {
            counts.add(tuple.getLong(1), tuple.getLong(0));
            return;
        }
        long watermarkMs = progress.advance(tuple);
        counts.closeUntil(watermarkMs);
        if (watermarkMs == Progress.END) {
            Run.current().deliver(counts);
        }
    }
}
