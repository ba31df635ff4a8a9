import java.io.FileInputStream;
import java.io.IOException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Waits in several ways at once, ROUNDS times for MILLISECONDS each, and prints how many seconds
 * each way took, and for how many of those its thread was ready to run. A pool's threads stay idle
 * meanwhile, and the heap is collected once.
 */
public class Waits {
    static final class Account {}

    interface Step {
        void run() throws Exception;
    }

    static final Account account = new Account();
    static final ReentrantLock lock = new ReentrantLock();
    static int rounds;
    static long milliseconds;

    static void enterMonitor() {
        synchronized (account) {
        }
    }

    static void takeLock() {
        lock.lock();
        lock.unlock();
    }

    static void nap() throws InterruptedException {
        Thread.sleep(milliseconds);
    }

    static void holdMonitor(Step meanwhile) throws Exception {
        synchronized (account) {
            meanwhile.run();
        }
    }

    static void holdLock(Step meanwhile) throws Exception {
        lock.lock();
        meanwhile.run();
        lock.unlock();
    }

    static Thread start(String name, Step step) {
        Thread thread = new Thread(() -> {
            try {
                step.run();
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        }, name);
        thread.start();
        return thread;
    }

    static CountDownLatch[] latches() {
        CountDownLatch[] latches = new CountDownLatch[rounds];
        for (int i = 0; i < rounds; i++) {
            latches[i] = new CountDownLatch(1);
        }
        return latches;
    }

    interface Holding {
        void during(Step meanwhile) throws Exception;
    }

    /** The nanoseconds for which this thread was ready to run while others had the CPUs. */
    static long queuedSoFar() throws IOException {
        try (FileInputStream file = new FileInputStream("/proc/thread-self/schedstat")) {
            byte[] text = new byte[96];
            return Long.parseLong(new String(text, 0, file.read(text), "US-ASCII").split(" ")[1]);
        }
    }

    /** In each round, `step` begins once another thread is holding. */
    static Thread measure(String name, Holding holding, Step step) {
        CountDownLatch[] held = latches(), done = latches();
        start(name + "-holder", () -> {
            for (int i = 0; i < rounds; i++) {
                CountDownLatch latch = held[i];
                holding.during(() -> {
                    latch.countDown();
                    Thread.sleep(milliseconds);
                });
                done[i].await();
            }
        });
        return start(name, () -> {
            long waited = 0, queued = 0;
            for (int i = 0; i < rounds; i++) {
                held[i].await();
                long queuedBefore = queuedSoFar(), start = System.nanoTime();
                step.run();
                waited += System.nanoTime() - start;
                queued += queuedSoFar() - queuedBefore;
                done[i].countDown();
            }
            System.out.println(name + " " + waited / 1e9 + " " + queued / 1e9);
        });
    }

    public static void main(String[] arguments) throws Exception {
        rounds = Integer.parseInt(arguments[0]);
        milliseconds = Long.parseLong(arguments[1]);
        ExecutorService pool = Executors.newFixedThreadPool(20);
        for (int i = 0; i < 20; i++) {
            pool.execute(() -> {});
        }
        Thread[] threads = {
            measure("monitor", Waits::holdMonitor, Waits::enterMonitor),
            measure("lock", Waits::holdLock, Waits::takeLock),
            measure("sleep", Step::run, Waits::nap),
        };
        for (Thread thread : threads) {
            thread.join();
        }
        System.gc();
        Thread.sleep(200);
        pool.shutdown();
    }
}
