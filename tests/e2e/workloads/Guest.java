/** The pattern for classes that ClassFile renames. Run it with `guest.seconds` set. */
public final class Guest implements Runnable {
    private static final double SECONDS = Double.parseDouble(System.getProperty("guest.seconds"));
    private long sink;

    private long visit(long x) {
        for (int i = 0; i < 2000; i++) {
            x = x * 6364136223846793005L + (x >>> 33) + 1;
        }
        return x;
    }

    @Override
    public void run() {
        for (Budget budget = new Budget(SECONDS); budget.remains(); ) {
            for (int i = 0; i < 50; i++) {
                sink = visit(sink);
            }
        }
    }
}
