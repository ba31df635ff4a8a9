import java.io.File;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

import prof.Prof;

/** Requests STEP...: the Java twin of requests.c. */
public final class Requests {
    private static final Deque<Prof.Task> TASKS = new ArrayDeque<>();

    private static void first() {
        Budget.burn(0.1);
    }

    private static void second() {
        Budget.burn(0.1);
    }

    private static void third() {
        Budget.burn(0.1);
    }

    private static void inThread(Runnable work) throws InterruptedException {
        Thread thread = new Thread(work);
        thread.start();
        thread.join();
    }

    private static void onCarrier(long nanos) {
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) {
            Thread.yield();
        }
    }

    /** One virtual thread leaves a task open, and another then works on its carrier. */
    private static void shareCarrier() throws Exception {
        ExecutorService threads = (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        threads.submit(() -> TASKS.push(Prof.task("virtual"))).get();
        threads.submit(() -> onCarrier(300_000_000)).get();
        TASKS.pop().close();
    }

    private static void await(String path) throws Exception {
        String pid = new File("/proc/self").getCanonicalFile().getName();
        System.out.println("awaiting " + path + " in " + pid);
        while (!new File(path).exists()) {
            Thread.sleep(2);
        }
    }

    private static void takeStep(String step, String argument) throws Exception {
        switch (step) {
            case "first": first(); break;
            case "second": second(); break;
            case "third": third(); break;
            case "pause": Prof.pause(); break;
            case "resume": Prof.resume(); break;
            case "mark": Prof.mark(argument); break;
            case "begin": TASKS.push(Prof.task(argument)); break;
            case "end": TASKS.pop().close(); break;
            case "end-elsewhere": inThread(TASKS.pop()::close); break;
            case "thread": inThread(Requests::third); break;
            case "share-carrier": shareCarrier(); break;
            case "await": await(argument); break;
            case "load": System.load(argument); break;
            case "sleep": Thread.sleep(Long.parseLong(argument)); break;
            default: throw new IllegalArgumentException(step);
        }
    }

    public static void main(String[] args) throws Exception {
        for (String word : args) {
            String[] parts = word.split("=", 2);
            takeStep(parts[0], parts.length > 1 ? parts[1] : null);
        }
        System.out.println("done");
    }
}
