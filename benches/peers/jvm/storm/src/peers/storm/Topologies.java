package peers.storm;

import static peers.workloads.Workload.WORKERS;

import org.apache.storm.generated.StormTopology;
import org.apache.storm.topology.TopologyBuilder;
import peers.workloads.AdWindows;
import peers.workloads.WindowJoin;
import peers.workloads.WindowJoin.Side;
import peers.workloads.WordCount;
import peers.workloads.Workload;

/** The layout of each workload. */
final class Topologies {
    private Topologies() {}

    static StormTopology of(Workload workload) {
        var topology = new TopologyBuilder();
        switch (workload) {
            case WordCount input -> wordCount(topology, input);
            case AdWindows input -> adWindows(topology, input);
            case WindowJoin input -> windowJoin(topology, input);
        }
        return topology.createTopology();
    }

    private static void wordCount(TopologyBuilder topology, WordCount input) {
        topology.setSpout("lines", new LineSpout(input), WORKERS);
        topology.setBolt("split", new SplitBolt(input.acked()), WORKERS)
                .shuffleGrouping("lines")
                .allGrouping("lines", Progress.STREAM);
        topology.setBolt("count", new WordCountBolt(), WORKERS)
                .customGrouping("split", new KeyGrouping())
                .allGrouping("split", Progress.STREAM);
    }

    private static void adWindows(TopologyBuilder topology, AdWindows input) {
        topology.setSpout("views", new ViewSpout(input), WORKERS);
        topology.setBolt("count", new ViewCountBolt(), WORKERS)
                .customGrouping("views", new KeyGrouping())
                .allGrouping("views", Progress.STREAM);
    }

    private static void windowJoin(TopologyBuilder topology, WindowJoin input) {
        topology.setSpout("rows", new RowSpout(input));
        var join = topology.setBolt("join", new FoldingJoinBolt(input), WORKERS);
        for (var side : Side.values()) {
            join.customGrouping("rows", side.name(), new KeyGrouping());
        }
    }
}
