import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;

/**
 * Turnover LIBRARY RATE SECONDS: so many times a second, loads a class of a new name and runs it on
 * a thread of a new name. With -Xbatch it is then compiled. After each second's worth it has them
 * unloaded, and prints how many have been, and what the preloaded malloc_tally.c says.
 */
public final class Turnover {
    private static native long allBytes();

    private static native long agentBytes();

    private static native long agentCalls();

    private static void runNew(ClassFile pattern, long number) throws Exception {
        Runnable work = pattern.rename("Transient", "Transient" + number).load();
        Thread thread = new Thread(work, "a thread with a long name, number " + number);
        thread.start();
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        System.load(args[0]);
        long rate = Long.parseLong(args[1]), count = rate * Long.parseLong(args[2]);
        ClassFile pattern = ClassFile.of(Transient.class);
        long start = System.nanoTime();
        for (long number = 1; number <= count; number++) {
            runNew(pattern, number);
            LockSupport.parkNanos(start + number * 1_000_000_000 / rate - System.nanoTime());
            if (number % rate == 0) {
                System.gc();
                long unloaded = ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
                System.out.println(
                    unloaded + " " + allBytes() + " " + agentBytes() + " " + agentCalls());
            }
        }
        System.out.println("done");
        Thread.sleep(Long.MAX_VALUE);
    }
}
