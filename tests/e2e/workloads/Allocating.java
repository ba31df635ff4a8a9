import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/**
 * Allocates in several ways, and prints how many bytes the JVM has counted for each. `Allocating MB`
 * runs once; `Allocating MB FILE` runs each time that the file appears.
 */
public final class Allocating {
    static final class Node {
        Node next;
        long value;
    }

    private static final com.sun.management.ThreadMXBean THREADS =
        (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static final List<Object> KEPT = new ArrayList<>();
    private static final int STEPS = 16;
    static volatile Object sink;

    static void small(long bytes) {
        for (long i = 0; i < bytes; i += 24)
            sink = new Node();
    }

    static void medium(long bytes) {
        for (long i = 0; i < bytes; i += 20_000)
            sink = new int[5000];
    }

    static void huge(long bytes) {
        for (long i = 0; i < bytes; i += 2_000_000)
            sink = new byte[2_000_000];
    }

    static void kept(long bytes) {
        Object[] last = null;
        for (long i = 0; i < bytes; i += 1000) {
            Object[] link = new Object[246];
            link[0] = last;
            last = link;
        }
        KEPT.add(last);
    }

    static long allocated() {
        return THREADS.getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    static void run(long bytes) throws InterruptedException {
        String[] names = {"small", "medium", "huge", "kept"};
        long[] totals = new long[names.length];
        for (int step = 0; step < STEPS * names.length; step++) {
            int kind = step % names.length;
            long before = allocated();
            if (kind == 0)
                small(bytes / STEPS);
            else if (kind == 1)
                medium(bytes / STEPS);
            else if (kind == 2)
                huge(bytes / STEPS);
            else
                kept(bytes / STEPS);
            totals[kind] += allocated() - before;
            Thread.sleep(15); // at full speed, prof would take fewer samples
        }
        sink = null;
        System.gc();
        Thread.sleep(100); // for the JVM to report the dead
        for (int kind = 0; kind < names.length; kind++)
            System.out.println(names[kind] + " " + totals[kind]);
        System.out.println("done");
    }

    public static void main(String[] arguments) throws InterruptedException {
        long bytes = Long.parseLong(arguments[0]) << 20;
        if (arguments.length == 1) {
            run(bytes);
            return;
        }
        System.out.println("ready");
        for (File order = new File(arguments[1]);; Thread.sleep(10))
            if (order.delete())
                run(bytes);
    }
}
