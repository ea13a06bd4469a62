package peers.storm;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.apache.storm.Config;
import org.apache.storm.LocalCluster;
import org.apache.storm.ProcessSimulator;
import org.apache.storm.generated.KillOptions;
import org.apache.storm.shade.org.apache.zookeeper.server.NIOServerCnxnFactory;
import org.apache.storm.shade.org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.storm.shade.org.apache.zookeeper.server.ZooKeeperServer;
import org.apache.storm.testing.TmpPath;
import peers.workloads.Engine;
import peers.workloads.Peer;
import peers.workloads.Run;
import peers.workloads.WordCount;
import peers.workloads.Workload;

/** A local cluster with one slot, which runs the same worker code as a real one. See {@code conf/storm.yaml}. */
final class Main implements Engine {
    private static final int MAX_PENDING_LINES = 4_000;

    /** Room for every pending word, because a flush into a nearly full queue can strand the last acks. */
    private static final int ACKED_QUEUE_SIZE = 1 << 18;

    private final TmpPath zooKeeperFolder = new TmpPath();
    private final ServerCnxnFactory zooKeeper = new NIOServerCnxnFactory();
    private final LocalCluster cluster;
    private int runs;

    private Main() throws Exception {
        // The cluster's own ZooKeeper would listen on every interface.
        var loopback = InetAddress.getLoopbackAddress();
        zooKeeper.configure(new InetSocketAddress(loopback, 0), 0);
        var folder = zooKeeperFolder.getFile();
        zooKeeper.startup(new ZooKeeperServer(folder, folder, ZooKeeperServer.DEFAULT_TICK_TIME));
        cluster = new LocalCluster.Builder()
                .withSupervisors(1)
                .withPortsPerSupervisor(1)
                .withDaemonConf(Config.STORM_ZOOKEEPER_SERVERS, List.of(loopback.getHostAddress()))
                .withDaemonConf(Config.STORM_ZOOKEEPER_PORT, zooKeeper.getLocalPort())
                .build();
    }

    static void main(String[] args) {
        Peer.serve(args, Main::new);
    }

    @Override
    public void run(Workload workload) throws Exception {
        var config = new Config();
        config.setNumAckers(0);
        if (workload instanceof WordCount input && input.acked()) {
            config.setNumAckers(1);
            config.setMaxSpoutPending(MAX_PENDING_LINES);
            config.put(Config.TOPOLOGY_EXECUTOR_RECEIVE_BUFFER_SIZE, ACKED_QUEUE_SIZE);
        }
        String name = "run-" + runs++;
        cluster.submitTopology(name, config, Topologies.of(workload));
        Run.current().awaitEnd();

        var atOnce = new KillOptions();
        atOnce.set_wait_secs(0);
        cluster.killTopologyWithOpts(name, atOnce);
        while (!ProcessSimulator.getAllProcessHandles().isEmpty()) {
            Thread.sleep(Duration.ofMillis(20));
        }
    }

    @Override
    public void stop() throws Exception {
        cluster.close();
        zooKeeper.shutdown();
        zooKeeperFolder.close();
    }
}
