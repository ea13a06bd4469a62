package peers.storm;

import java.util.List;
import java.util.Map;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import peers.workloads.Words;

final class SplitBolt extends BaseRichBolt {
    private final boolean anchored;
    private transient OutputCollector collector;
    private transient Words words;
    private transient Progress progress;

    SplitBolt(boolean anchored) {
        this.anchored = anchored;
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(new Fields("word"));
        Progress.declare(declarer);
    }

    @Override
    public void prepare(Map<String, Object> config, TopologyContext context, OutputCollector collector) {
        this.collector = collector;
        words = new Words();
        progress = new Progress();
    }

    @Override
    public void execute(Tuple tuple) {
        if (!Progress.isReport(tuple)) {
            split(tuple);
        } else if (progress.advance(tuple) == Progress.END) {
            collector.emit(Progress.STREAM, List.of(Progress.END));
        }
    }

    private void split(Tuple line) {
        List<Tuple> anchors = anchored ? List.of(line) : null;
        words.reset(line.getString(0));
        for (String word; (word = words.next()) != null; ) {
            collector.emit(anchors, List.of(word));
        }
        collector.ack(line);
    }
}
