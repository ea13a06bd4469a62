package peers.workloads;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.concurrent.Callable;

/**
 * A peer's process. It runs the workload once for each line of standard input and answers with a
 * result line, so that one warm JVM serves every pair of a comparison.
 */
public final class Peer {
    private Peer() {}

    /** Takes {@code WORKLOAD --scale SCALE --text FILE}, and exits when standard input ends. */
    public static void serve(String[] args, Callable<Engine> start) {
        var results = System.out;
        System.setOut(System.err);
        int status = 0;
        try {
            answer(workload(args), start.call(), results);
        } catch (Throwable failure) {
            failure.printStackTrace();
            status = 1;
        }
        // Engines leave threads behind that would keep the JVM alive.
        System.exit(status);
    }

    private static void answer(Workload workload, Engine engine, PrintStream results) throws Exception {
        try {
            while (IO.readln() != null) {
                var run = Run.begin(workload);
                engine.run(workload);
                String line = run.report().json();
                // The next run should not pay for this one's garbage.
                System.gc();
                results.println(line);
            }
        } finally {
            engine.stop();
        }
    }

    private static Workload workload(String[] args) throws IOException {
        if (args.length != 5 || !args[1].equals("--scale") || !args[3].equals("--text")) {
            throw new IllegalArgumentException("the arguments are WORKLOAD --scale SCALE --text FILE");
        }
        double scale = Double.parseDouble(args[2]);
        var text = Path.of(args[4]);
        return switch (args[0]) {
            case "word_count" -> new WordCount(text, scale, false);
            case "word_count_acked" -> new WordCount(text, scale, true);
            case "ad_windows" -> new AdWindows(scale);
            case "window_join" -> new WindowJoin(scale);
            default -> throw new IllegalArgumentException("no JVM peer runs " + args[0]);
        };
    }
}
