package peers.workloads;

/** What a peer supplies. */
public interface Engine {
    /** Runs the job to its end, reporting to {@link Run#current}, and leaves none of it running. */
    void run(Workload workload) throws Exception;

    /** Stops the engine and removes its files. */
    default void stop() throws Exception {}
}
