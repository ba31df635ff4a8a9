import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.Field;

/**
 * Spin SECONDS [ENDING]: uses that much CPU time in spin(), prints "spun PID", and then returns, or
 * does as ENDING says: "forever", "crash", or a number to exit with.
 */
public final class Spin {
    private static volatile long sink;

    private static void spin(double seconds) {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long end = clock.getCurrentThreadCpuTime() + (long) (seconds * 1e9);
        while (clock.getCurrentThreadCpuTime() < end) {
            long state = sink;
            for (int i = 0; i < 1_000_000; i++) {
                state = state * 6364136223846793005L + (state >>> 33) + 1;
            }
            sink = state;
        }
    }

    private static void crash() throws ReflectiveOperationException {
        Class<?> type = Class.forName("sun.misc.Unsafe");
        Field instance = type.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        type.getMethod("putAddress", long.class, long.class).invoke(instance.get(null), 0L, 0L);
    }

    public static void main(String[] args) throws Exception {
        spin(Double.parseDouble(args[0]));
        System.out.println("spun " + new File("/proc/self").getCanonicalFile().getName());
        if (args.length == 1) {
            return;
        }
        while (args[1].equals("forever")) {
            spin(1);
        }
        if (args[1].equals("crash")) {
            crash();
        }
        System.exit(Integer.parseInt(args[1]));
    }
}
