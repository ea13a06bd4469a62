package peers.workloads;

import static java.util.concurrent.TimeUnit.MINUTES;

import java.time.Duration;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;

/**
 * One timed run. The clock starts when every source, and every task that makes a {@link Part}, is
 * open, so deploying the job is left out. It stops at the last part.
 */
public final class Run {
    private static final int PATIENCE_MINUTES = 2;

    // Static, because engines give their tasks copies of whatever else they are handed.
    private static volatile Run current;

    private final Workload workload;
    private final CountDownLatch unopened;
    private final CountDownLatch undelivered = new CountDownLatch(Workload.WORKERS);
    private final CopyOnWriteArrayList<Part> parts = new CopyOnWriteArrayList<>();
    private volatile long startNanos;
    private volatile long endNanos;

    private Run(Workload workload) {
        this.workload = workload;
        unopened = new CountDownLatch(workload.sourceTasks() + Workload.WORKERS);
    }

    static Run begin(Workload workload) {
        current = new Run(workload);
        return current;
    }

    public static Run current() {
        return current;
    }

    public synchronized void taskOpened() {
        startNanos = System.nanoTime();
        unopened.countDown();
    }

    /** Holds a source back until the clock runs. */
    public void awaitStart() {
        await(unopened, "start");
    }

    /** Takes a task's finished part. Only its first delivery counts. */
    public synchronized void deliver(Part part) {
        if (parts.addIfAbsent(part)) {
            endNanos = System.nanoTime();
            undelivered.countDown();
        }
    }

    public void awaitEnd() {
        await(undelivered, "end");
    }

    Report report() {
        awaitEnd();
        var result = parts.stream().map(Part::checksum).reduce(Checksum.EMPTY, Checksum::plus);
        return workload.report(Duration.ofNanos(endNanos - startNanos), result);
    }

    private static void await(CountDownLatch latch, String event) {
        try {
            if (!latch.await(PATIENCE_MINUTES, MINUTES)) {
                throw new IllegalStateException("the job did not %s in %d minutes".formatted(event, PATIENCE_MINUTES));
            }
        } catch (InterruptedException interruption) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(interruption);
        }
    }
}
