package peers.workloads;

/** A count and the sum of some hashes. Those of the parts of a result add up to the whole's. */
public record Checksum(long count, long hashes) {
    static final Checksum EMPTY = new Checksum(0, 0);

    Checksum plus(Checksum other) {
        return new Checksum(count + other.count, hashes + other.hashes);
    }
}
