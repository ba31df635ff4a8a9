import java.io.FileOutputStream;

/**
 * Recorded SECONDS: computes, allocates, writes, sleeps and waits for a lock, for a flight recording.
 * Halfway it starts another recording, which makes the JVM begin a new chunk.
 */
public final class Recorded {
    private static final class Gate {}

    private static volatile Object kept;
    private static volatile long sink;

    private static void compute(long nanos) {
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) {
            long state = sink;
            for (int i = 0; i < 200_000; i++) {
                state = state * 6364136223846793005L + (state >>> 33) + 1;
            }
            sink = state;
            kept = new long[20_000];
        }
    }

    private static void compute(int depth, long nanos) {
        if (depth > 0) {
            compute(depth - 1, nanos);
        } else {
            compute(nanos);
        }
    }

    private static void contend() throws InterruptedException {
        Gate gate = new Gate();
        Thread waiter = new Thread(() -> { synchronized (gate) { sink++; } }, "wäiter 日本");
        synchronized (gate) {
            waiter.start();
            while (waiter.getState() != Thread.State.BLOCKED) {
                Thread.sleep(1);
            }
            Thread.sleep(50);
        }
        waiter.join();
    }

    public static void main(String[] args) throws Exception {
        long half = (long) (Double.parseDouble(args[0]) * 0.5e9);
        Runnable lambda = () -> compute(half);
        lambda.run();
        Class<?> recording = Class.forName("jdk.jfr.Recording");
        recording.getMethod("start").invoke(recording.getConstructor().newInstance());
        compute(100, half); // deeper than JFR records
        contend();
        try (FileOutputStream out = new FileOutputStream("written")) {
            out.write(new byte[1000]);
        }
    }
}
