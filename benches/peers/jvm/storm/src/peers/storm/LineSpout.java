package peers.storm;

import java.util.List;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import peers.workloads.Lines;
import peers.workloads.WordCount;

/** When lines are acked, each is its own message id, and the end waits for the last ack. */
final class LineSpout extends FiniteSpout {
    private final WordCount input;
    private transient Lines lines;
    private long unacked;

    LineSpout(WordCount input) {
        this.input = input;
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(new Fields("line"));
        Progress.declare(declarer);
    }

    @Override
    void open(int task) {
        lines = input.lines(task);
    }

    @Override
    boolean step() {
        String line = lines.next();
        if (line == null) {
            return false;
        }
        if (input.acked()) {
            unacked++;
            collector.emit(List.of(line), line);
        } else {
            collector.emit(List.of(line));
        }
        return true;
    }

    @Override
    void end() {
        if (unacked == 0) {
            collector.emit(Progress.STREAM, List.of(Progress.END));
        }
    }

    @Override
    public void ack(Object line) {
        unacked--;
    }

    @Override
    public void fail(Object line) {
        collector.emit(List.of(line), line);
    }
}
