package peers.workloads;

/** What one task after the exchange has computed. */
public interface Part {
    Checksum checksum();
}
