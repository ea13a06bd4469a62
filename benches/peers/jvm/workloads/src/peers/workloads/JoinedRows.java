package peers.workloads;

/** The fingerprint of the rows that one task has joined. */
public final class JoinedRows implements Part {
    private long rows;
    private long hashes;

    public void add(long key, long left, long right) {
        rows++;
        hashes += Scramble.scramble(key ^ Long.rotateLeft(left, 32) ^ right);
    }

    @Override
    public Checksum checksum() {
        return new Checksum(rows, hashes);
    }
}
