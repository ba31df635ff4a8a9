/**
 * VirtualThreads, for JDK 21 and later: one virtual thread works without ever yielding. Another
 * yields deep in its calls, so that the outer ones stay on the heap while it works.
 */
public final class VirtualThreads {
    private static volatile long sink;

    private static void work(int steps) {
        long x = sink;
        for (int i = 0; i < steps; i++) {
            x = x * 6364136223846793005L + (x >>> 33) + 1;
        }
        sink = x;
    }

    private static void steady() {
        for (int i = 0; i < 2000; i++) {
            work(100_000);
        }
    }

    private static void resumed() {
        for (int i = 0; i < 2000; i++) {
            Thread.yield();
            work(100_000);
        }
    }

    private static void descend(int depth) {
        if (depth > 1) {
            descend(depth - 1);
        } else {
            resumed();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Thread.startVirtualThread(() -> steady()).join();
        Thread.startVirtualThread(() -> descend(100)).join();
    }
}
