package peers.workloads;

/** Splits lines as Rust's {@code split_ascii_whitespace} does, with no regex and no array. */
public final class Words {
    private String line = "";
    private int position;

    public void reset(String line) {
        this.line = line;
        position = 0;
    }

    /** The line's next word, or null at its end. */
    public String next() {
        int start = position;
        while (start < line.length() && isSpace(line.charAt(start))) {
            start++;
        }
        int end = start;
        while (end < line.length() && !isSpace(line.charAt(end))) {
            end++;
        }
        position = end;
        return start == end ? null : line.substring(start, end);
    }

    private static boolean isSpace(char c) {
        return c <= ' ' && (c == ' ' || c == '\t' || c == '\n' || c == '\f' || c == '\r');
    }
}
