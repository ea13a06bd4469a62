package peers.storm;

import java.util.List;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import peers.workloads.AdWindows;
import peers.workloads.Views;

final class ViewSpout extends FiniteSpout {
    private final AdWindows input;
    private transient Views views;

    ViewSpout(AdWindows input) {
        this.input = input;
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(new Fields("campaign", "time"));
        Progress.declare(declarer);
    }

    @Override
    void open(int task) {
        views = input.views(task);
    }

    @Override
    boolean step() {
        if (!views.advance()) {
            return false;
        }
        collector.emit(List.of(views.campaign(), views.timeMs()));
        if (views.takeWatermark()) {
            collector.emit(Progress.STREAM, List.of(views.timeMs()));
        }
        return true;
    }

    @Override
    void end() {
        collector.emit(Progress.STREAM, List.of(Progress.END));
    }
}
