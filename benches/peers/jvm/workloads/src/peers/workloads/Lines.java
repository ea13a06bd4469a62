package peers.workloads;

/** One source's share of the passes over a text. */
public final class Lines {
    private final String[] text;
    private int position;
    private long remaining;

    Lines(String[] text, long start, long end) {
        this.text = text;
        position = (int) (start % text.length);
        remaining = end - start;
    }

    /** The next line, or null at the end. */
    public String next() {
        if (remaining == 0) {
            return null;
        }
        remaining--;
        if (position == text.length) {
            position = 0;
        }
        return text[position++];
    }
}
