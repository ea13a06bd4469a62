package peers.workloads;

/** Random-looking numbers, as in {@code benches/workloads/src/scramble.rs}. */
final class Scramble {
    private static final long GOLDEN_RATIO = 0x9e37_79b9_7f4a_7c15L;
    private static final long ODD = 0x2545_f491_4f6c_dd1dL;

    private Scramble() {}

    static long scramble(long index) {
        long spread = index * GOLDEN_RATIO;
        return (spread ^ (spread >>> 32)) * GOLDEN_RATIO;
    }

    static int pick(long index, int choices) {
        return (int) (((scramble(index) >>> 32) * choices) >>> 32);
    }

    static long sparseId(long number) {
        return number * ODD & Long.MAX_VALUE;
    }
}
