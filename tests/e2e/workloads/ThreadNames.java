import java.util.concurrent.CountDownLatch;

/**
 * ThreadNames: each thread works in a method that says how it got its name. All are still running
 * a while after the last rename, and none of them ends before the JVM does.
 */
public final class ThreadNames {
    private static final CountDownLatch COLLECTED = new CountDownLatch(1);
    private static final CountDownLatch STARTED = new CountDownLatch(3);
    private static final CountDownLatch DONE = new CountDownLatch(3);

    private static void work(String ownNewName) {
        try {
            Budget.burn(0.05);
            STARTED.countDown();
            COLLECTED.await();
            if (ownNewName != null) {
                Thread.currentThread().setName(ownNewName);
            }
            Budget.burn(0.2);
            DONE.countDown();
            Thread.sleep(Long.MAX_VALUE);
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }

    private static void keepsItsName() {
        work(null);
    }

    private static void renamesItself() {
        work("a-pool-with-a-long-name-renamed-by-itself");
    }

    private static void isRenamed() {
        work(null);
    }

    private static Thread start(int number, Runnable work) {
        Thread thread = new Thread(work, "a-pool-with-a-long-name-" + number);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    public static void main(String[] args) throws InterruptedException {
        start(1, ThreadNames::keepsItsName);
        start(2, ThreadNames::renamesItself);
        Thread third = start(3, ThreadNames::isRenamed);
        STARTED.await();
        System.gc();
        third.setName("a-pool-with-a-long-name-renamed-by-\u03b1nother");
        COLLECTED.countDown();
        DONE.await();
        Thread.sleep(300);
    }
}
