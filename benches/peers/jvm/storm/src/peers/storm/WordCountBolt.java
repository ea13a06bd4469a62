package peers.storm;

import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Tuple;
import peers.workloads.Run;
import peers.workloads.WordCounts;

final class WordCountBolt extends BaseRichBolt {
    private transient OutputCollector collector;
    private transient WordCounts counts;
    private transient Progress progress;

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {}

    @Override
    public void prepare(Map<String, Object> config, TopologyContext context, OutputCollector collector) {
        this.collector = collector;
        counts = new WordCounts();
        progress = new Progress();
        Run.current().taskOpened();
    }

    @Override
    public void execute(Tuple tuple) {
        if (!Progress.isReport(tuple)) {
            counts.add(tuple.getString(0));
            collector.ack(tuple);
        } else if (progress.advance(tuple) == Progress.END) {
            Run.current().deliver(counts);
        }
    }
}
