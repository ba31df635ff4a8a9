/**
 * Stages SECONDS: that much CPU time in one loop in main(), and as much in inner(), whose two loops
 * share it three to one. Each loop is on one line, which tests find by its comment.
 */
public final class Stages {
    private static volatile long sink;

    private static long inner(long x) {
        for (int i = 0; i < 30_000; i++) x = x * 6364136223846793005L + (x >>> 33); // heavy
        for (int i = 0; i < 10_000; i++) x = x * 6364136223846793005L + (x >>> 33); // light
        return x;
    }

    private static long middle(long x) {
        return inner(x) + 1;
    }

    private static void outer(Budget budget) {
        while (budget.remains()) {
            for (int i = 0; i < 10; i++) {
                sink = middle(sink);
            }
        }
    }

    public static void main(String[] args) {
        double seconds = Double.parseDouble(args[0]);
        long x = 1;
        for (Budget budget = new Budget(seconds); budget.remains(); ) {
            for (int i = 0; i < 500_000; i++) x = x * 6364136223846793005L + (x >>> 33); // long
        }
        sink = x;
        outer(new Budget(seconds));
    }
}
