import java.io.File;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.LocalCluster;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.shade.org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.storm.shade.org.apache.zookeeper.server.ZooKeeperServer;
import org.apache.storm.spout.ShellSpout;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.IRichSpout;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.yaml.snakeyaml.Yaml;

/**
 * Runs an exported Flux file on Storm until standard input ends. The exported jar must be on the
 * class path. It stands in for Flux, and so has no more than Flux's shell components have.
 */
@SuppressWarnings("unchecked")
public class Cluster {
    public static void main(String[] args) throws Exception {
        Map<String, Object> flux = new Yaml().load(Files.readString(Path.of(args[0])));

        // The ZooKeeper that Storm would start for itself listens on every address.
        var data = new File("zookeeper");
        var zookeeper = ServerCnxnFactory.createFactory(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        zookeeper.startup(new ZooKeeperServer(data, data, 2000));
        var cluster = new LocalCluster.Builder()
            .withDaemonConf(Config.STORM_ZOOKEEPER_SERVERS, List.of("127.0.0.1"))
            .withDaemonConf(Config.STORM_ZOOKEEPER_PORT, zookeeper.getLocalPort())
            .withDaemonConf(Config.STORM_LOCAL_HOSTNAME, "localhost")
            .build();

        var config = new HashMap<>((Map<String, Object>) flux.get("config"));
        config.put(Config.TOPOLOGY_WORKERS, 2);
        // Workers in one JVM would otherwise pass tuples that Storm cannot serialize.
        config.put(Config.TOPOLOGY_TESTING_ALWAYS_TRY_SERIALIZE, true);
        config.put(Config.TOPOLOGY_FALL_BACK_ON_JAVA_SERIALIZATION, false);
        cluster.submitTopology((String) flux.get("name"), config, topology(flux));
        System.in.readAllBytes();
        Runtime.getRuntime().halt(0);
    }

    static List<Map<String, Object>> list(Map<String, Object> map, String key) {
        return (List<Map<String, Object>>) map.get(key);
    }

    static StormTopology topology(Map<String, Object> flux) {
        var builder = new TopologyBuilder();
        for (var spout : list(flux, "spouts")) {
            builder.setSpout((String) spout.get("id"), new Spout(spout), (int) spout.get("parallelism"))
                .setNumTasks((int) spout.get("numTasks"));
        }
        var bolts = new HashMap<Object, BoltDeclarer>();
        for (var bolt : list(flux, "bolts")) {
            var id = (String) bolt.get("id");
            bolts.put(id, builder.setBolt(id, new Bolt(bolt), (int) bolt.get("parallelism"))
                .setNumTasks((int) bolt.get("numTasks")));
        }
        for (var edge : list(flux, "streams")) {
            var bolt = bolts.get(edge.get("to"));
            var grouping = (Map<String, Object>) edge.get("grouping");
            var from = (String) edge.get("from");
            var stream = (String) grouping.get("streamId");
            switch ((String) grouping.get("type")) {
                case "ALL" -> bolt.allGrouping(from, stream);
                case "FIELDS" -> bolt.fieldsGrouping(from, stream, new Fields((List<String>) grouping.get("args")));
                case "GLOBAL" -> bolt.globalGrouping(from, stream);
                case "LOCAL_OR_SHUFFLE" -> bolt.localOrShuffleGrouping(from, stream);
                case "NONE" -> bolt.noneGrouping(from, stream);
                case "SHUFFLE" -> bolt.shuffleGrouping(from, stream);
                default -> throw new IllegalArgumentException("no such grouping: " + grouping);
            }
        }
        return builder.createTopology();
    }

    static String[] command(Map<String, Object> component) {
        return ((List<List<String>>) component.get("constructorArgs")).getFirst().toArray(String[]::new);
    }

    /** The two arguments of each call of a method. */
    static Map<String, Object> calls(Map<String, Object> component, String method) {
        var calls = new HashMap<String, Object>();
        for (var call : list(component, "configMethods")) {
            var args = (List<Object>) call.get("args");
            if (call.get("name").equals(method)) {
                calls.put((String) args.get(0), args.get(1));
            }
        }
        return calls;
    }

    static void declare(Map<String, Object> component, OutputFieldsDeclarer declarer) {
        calls(component, "setNamedStream")
            .forEach((name, fields) -> declarer.declareStream(name, new Fields((List<String>) fields)));
    }

    static class Spout extends ShellSpout implements IRichSpout {
        final Map<String, Object> component;

        Spout(Map<String, Object> component) {
            super(command(component));
            this.component = component;
        }

        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declare(component, declarer);
        }

        public Map<String, Object> getComponentConfiguration() {
            return calls(component, "addComponentConfig");
        }
    }

    static class Bolt extends ShellBolt implements IRichBolt {
        final Map<String, Object> component;

        Bolt(Map<String, Object> component) {
            super(command(component));
            this.component = component;
        }

        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declare(component, declarer);
        }

        public Map<String, Object> getComponentConfiguration() {
            return calls(component, "addComponentConfig");
        }
    }
}
