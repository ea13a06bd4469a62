package peers.jet;

import static peers.workloads.Workload.WORKERS;

import com.hazelcast.config.Config;
import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.function.FunctionEx;
import com.hazelcast.function.SupplierEx;
import com.hazelcast.jet.config.EdgeConfig;
import com.hazelcast.jet.core.DAG;
import com.hazelcast.jet.core.Edge;
import com.hazelcast.jet.core.Processor;
import peers.workloads.AdWindows;
import peers.workloads.Engine;
import peers.workloads.Peer;
import peers.workloads.Route;
import peers.workloads.WordCount;
import peers.workloads.Workload;

/** One embedded member. The jobs use the core API, because a pipeline aggregates in two stages. */
final class Main implements Engine {
    private static final int WORDS_QUEUED = 4_096;
    private static final int VIEWS_QUEUED = 16_384;

    private final HazelcastInstance member = Hazelcast.newHazelcastInstance(Config.load());

    static void main(String[] args) {
        Peer.serve(args, Main::new);
    }

    @Override
    public void run(Workload workload) {
        DAG dag = switch (workload) {
            case WordCount input when !input.acked() ->
                keyed(() -> new WordSource(input), FunctionEx.identity(), WordCounter::new, WORDS_QUEUED);
            case AdWindows input -> keyed(() -> new ViewSource(input), View::campaign, ViewCounter::new, VIEWS_QUEUED);
            default -> throw new IllegalArgumentException("Jet does not run this workload");
        };
        member.getJet().newLightJob(dag).join();
    }

    @Override
    public void stop() {
        member.shutdown();
    }

    private static <T> DAG keyed(
            SupplierEx<Processor> source, FunctionEx<T, ?> key, SupplierEx<Processor> counter, int queueSize) {
        var dag = new DAG();
        var sources = dag.newVertex("source", source).localParallelism(WORKERS);
        var counters = dag.newVertex("count", counter).localParallelism(WORKERS);
        // A local edge passes references, and deals its partitions to the processors in turn.
        return dag.edge(Edge.between(sources, counters)
                .partitioned(key, (item, _) -> Route.of(item))
                .setConfig(new EdgeConfig().setQueueSize(queueSize)));
    }
}
