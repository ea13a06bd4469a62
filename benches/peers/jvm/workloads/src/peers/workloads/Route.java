package peers.workloads;

/** The keyed exchange's choice of a task, which is cheaper than any of the engines' own. */
public final class Route {
    private Route() {}

    public static int of(Object key) {
        return Math.floorMod(key.hashCode(), Workload.WORKERS);
    }
}
