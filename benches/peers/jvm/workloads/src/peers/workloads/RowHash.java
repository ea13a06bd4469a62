package peers.workloads;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.bouncycastle.crypto.macs.SipHash;
import org.bouncycastle.crypto.params.KeyParameter;

/** Hashes a row as Rust's {@code DefaultHasher} does. The driver's digest is the sum of such hashes. */
final class RowHash {
    private static final byte END_OF_TEXT = (byte) 0xff;

    private RowHash() {}

    static long of(long... numbers) {
        var row = row(numbers.length * Long.BYTES);
        row.asLongBuffer().put(numbers);
        return hash(row);
    }

    static long of(String text, long number) {
        byte[] bytes = text.getBytes(UTF_8);
        return hash(row(bytes.length + 1 + Long.BYTES).put(bytes).put(END_OF_TEXT).putLong(number));
    }

    private static ByteBuffer row(int length) {
        return ByteBuffer.allocate(length).order(ByteOrder.nativeOrder());
    }

    private static long hash(ByteBuffer row) {
        var hasher = new SipHash(1, 3);
        hasher.init(new KeyParameter(new byte[16]));
        hasher.update(row.array(), 0, row.capacity());
        return hasher.doFinal();
    }
}
