import java.util.HashMap;
import java.util.Map;

/** Garbage: keeps the JIT and the GC busy, on a thread named like one of the JVM's. */
public final class Garbage {
    private static void churn() {
        Map<Integer, String> live = new HashMap<>();
        for (int i = 0; i < 1_000_000; i++) {
            live.put(i % 100_000, Integer.toString(i));
            if (i % 250_000 == 0) {
                System.gc();
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Budget.inThread("G1 lookalike", Garbage::churn);
    }
}
