import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Random;
import java.util.TreeMap;
import java.util.zip.CRC32;

/**
 * Shares SECONDS: times six methods on the thread's CPU clock, and prints "share METHOD FRACTION"
 * for each: its part of the time in measure(). Each call takes a random millisecond or so, so that
 * the clock costs little and the sampler cannot fall into step.
 */
public final class Shares {
    private static final String[] METHODS = {
        "calledChase", "calledLookUp", "calledChecksum", "calledRecurse", "inlinedMultiply",
        "inlinedDivide"
    };
    private static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
    private static final int[] LINKS = new int[1 << 18];
    private static final byte[] BYTES = new byte[4096];
    private static final TreeMap<Integer, Integer> TREE = new TreeMap<>();
    private static final CRC32 CHECKSUM = new CRC32();
    private static long lastReading;
    private static long sink;

    private static long calledChase(int count) {
        int at = (int) sink & (LINKS.length - 1);
        for (int i = 0; i < 40 * count; i++) {
            at = LINKS[at];
        }
        return at;
    }

    private static long calledLookUp(int count) {
        long sum = 0;
        for (int i = 0; i < 20 * count; i++) {
            sum += TREE.get(i * 31 & 127);
        }
        return sum;
    }

    private static long calledChecksum(int count) {
        for (int i = 0; i < count; i++) {
            CHECKSUM.update(BYTES, 0, BYTES.length);
        }
        return CHECKSUM.getValue();
    }

    private static long calledRecurse(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += fibonacci(10 + (i & 1));
        }
        return sum;
    }

    private static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    private static long inlinedMultiply(long state, int count) {
        for (int i = 0; i < count; i++) {
            state = state * 6364136223846793005L + (state >>> 33);
        }
        return state;
    }

    private static long inlinedDivide(long state, int count) {
        for (int i = 0; i < count; i++) {
            state = Long.MAX_VALUE / (state & 0xffff | 1) + i;
        }
        return state;
    }

    private static long lap() {
        long before = lastReading;
        lastReading = CLOCK.getCurrentThreadCpuTime();
        return lastReading - before;
    }

    private static void round(long[] spent, int count) {
        sink += calledChase(count);
        spent[0] += lap();
        sink += calledLookUp(count);
        spent[1] += lap();
        sink += calledChecksum(count);
        spent[2] += lap();
        sink += calledRecurse(count);
        spent[3] += lap();
        sink += inlinedMultiply(sink, 300 * count);
        spent[4] += lap();
        sink += inlinedDivide(sink, 20 * count);
        spent[5] += lap();
    }

    private static long measure(long[] spent, double seconds, Random random) {
        lap();
        long start = lastReading;
        while (lastReading - start < seconds * 1e9) {
            round(spent, 1000 + random.nextInt(8000));
        }
        return lastReading - start;
    }

    public static void main(String[] args) {
        for (int i = 0; i < LINKS.length; i++) {
            LINKS[i] = (i * 1664525 + 1013904223) & (LINKS.length - 1);
            TREE.put(i & 127, i);
        }
        for (int i = 0; i < 20_000; i++) {
            round(new long[METHODS.length], 1 + i % 5);
        }
        long[] spent = new long[METHODS.length];
        double total = measure(spent, Double.parseDouble(args[0]), new Random(1));
        for (int i = 0; i < METHODS.length; i++) {
            System.out.println("share Shares." + METHODS[i] + " " + spent[i] / total);
        }
    }
}
