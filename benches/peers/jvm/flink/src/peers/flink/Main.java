package peers.flink;

import static peers.workloads.Workload.WORKERS;

import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import peers.workloads.AdWindows;
import peers.workloads.Engine;
import peers.workloads.Peer;
import peers.workloads.Route;
import peers.workloads.WordCount;
import peers.workloads.Workload;

/** A local cluster for each run, in streaming mode and without checkpoints. */
final class Main implements Engine {
    private static final String LOOPBACK = "127.0.0.1";

    static void main(String[] args) {
        Peer.serve(args, Main::new);
    }

    @Override
    public void run(Workload workload) throws Exception {
        switch (workload) {
            case WordCount input when !input.acked() ->
                runKeyed(task -> new WordReader(input.lines(task)), Types.STRING, new WordCounter());
            case AdWindows input -> runKeyed(task -> new ViewReader(input.views(task)), Types.LONG, new ViewCounter());
            default -> throw new IllegalArgumentException("Flink does not run this workload");
        }
    }

    /** Not keyBy, which hashes each key twice and looks its state up through a backend. */
    private static <T> void runKeyed(
            GeneratedSource.Readers<T> readers, TypeInformation<T> type, OneInputStreamOperator<T, Void> counter)
            throws Exception {
        var environment = StreamExecutionEnvironment.createLocalEnvironment(WORKERS, configuration());
        environment
                .fromSource(new GeneratedSource<>(readers), WatermarkStrategy.noWatermarks(), "source", type)
                .partitionCustom((key, _) -> Route.of(key), record -> record)
                .transform("count", Types.VOID, counter);
        environment.execute();
    }

    private static Configuration configuration() {
        return new Configuration()
                .set(JobManagerOptions.BIND_HOST, LOOPBACK)
                .set(TaskManagerOptions.BIND_HOST, LOOPBACK)
                .set(RestOptions.BIND_ADDRESS, LOOPBACK)
                .set(PipelineOptions.OBJECT_REUSE, true)
                .set(PipelineOptions.GENERIC_TYPES, false)
                // Only full buffers are sent.
                .set(ExecutionOptions.BUFFER_TIMEOUT_ENABLED, false)
                .set(TaskManagerOptions.MEMORY_SEGMENT_SIZE, MemorySize.ofMebiBytes(1));
    }
}
