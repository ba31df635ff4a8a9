import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;

/**
 * Two methods take turns. Collections free the code of each as soon as it has run, and the other
 * is compiled to the same address. No class is unloaded, and no thread starts or ends.
 */
public class Replacing {
    static final MethodHandle[] FACTORS = {
        MethodHandles.constant(long.class, 3L), MethodHandles.constant(long.class, 5L),
    };
    static final MutableCallSite SITE = new MutableCallSite(FACTORS[0]);
    static final MethodHandle FACTOR = SITE.dynamicInvoker();

    static volatile long sink;

    static long workLeft(long x, int count) throws Throwable {
        for (int i = 0; i < count; i++) {
            x = x * (long) FACTOR.invokeExact() % 1_000_003 + i;
        }
        return x;
    }

    static long workRight(long x, int count) throws Throwable {
        for (int i = 0; i < count; i++) {
            x = x * (long) FACTOR.invokeExact() % 1_000_033 + i;
        }
        return x;
    }

    static void left(long end) throws Throwable {
        while (System.nanoTime() < end) {
            sink = workLeft(sink, 2000);
        }
    }

    static void right(long end) throws Throwable {
        while (System.nanoTime() < end) {
            sink = workRight(sink, 2000);
        }
    }

    public static void main(String[] arguments) throws Throwable {
        for (int turn = 1; turn <= 100; turn++) {
            long end = System.nanoTime() + (turn <= 2 ? 300 : 40) * 1_000_000;
            if (turn % 2 == 0) {
                left(end);
            } else {
                right(end);
            }
            SITE.setTarget(FACTORS[turn % 2]); // the compiled code depends on it
            System.gc();
            System.gc();
        }
    }
}
