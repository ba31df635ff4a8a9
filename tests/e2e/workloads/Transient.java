/** The pattern for classes that ClassFile renames: a millisecond's work, enough for both JITs. */
public final class Transient implements Runnable {
    private long sink;

    private static long mix(long x) {
        return x * 6364136223846793005L + (x >>> 33) + 1;
    }

    private long visit(long x) {
        for (int i = 0; i < 100; i++) {
            x = mix(x);
        }
        return x;
    }

    @Override
    public void run() {
        for (int i = 0; i < 8000; i++) {
            sink = visit(sink);
        }
    }
}
