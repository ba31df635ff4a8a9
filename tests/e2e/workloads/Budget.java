import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** CPU time for one thread to use up, so that a loaded machine takes as many samples. */
public final class Budget {
    private static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
    private static volatile long sink;

    private final long end;

    public Budget(double seconds) {
        end = CLOCK.getCurrentThreadCpuTime() + (long) (seconds * 1e9);
    }

    public boolean remains() {
        return CLOCK.getCurrentThreadCpuTime() < end;
    }

    public static void burn(double seconds) {
        for (Budget budget = new Budget(seconds); budget.remains(); ) {
            long state = sink;
            for (int i = 0; i < 50_000; i++) {
                state = state * 6364136223846793005L + (state >>> 33) + 1;
            }
            sink = state;
        }
    }

    /** A thread's name tells a test what ran, whatever the sample's stack says. */
    public static void inThread(String name, Runnable work) throws InterruptedException {
        Thread thread = new Thread(null, work, name, 16 << 20);
        thread.setUncaughtExceptionHandler((failed, error) -> {
            error.printStackTrace();
            System.exit(1);
        });
        thread.start();
        thread.join();
    }
}
