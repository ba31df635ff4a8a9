/**
 * Runs one method after another, each on a thread of its name. Collections in between free the
 * code that each was first compiled to, and the next is compiled to the same address. No class is
 * unloaded.
 */
public class Flushing {
    static volatile long sink;

    static long work0(long x) {
        return x / (x % 7 + 8) + x % (x % 5 + 11);
    }

    static long work1(long x) {
        return x / (x % 7 + 9) + x % (x % 5 + 11);
    }

    static long work2(long x) {
        return x / (x % 7 + 10) + x % (x % 5 + 11);
    }

    static long work3(long x) {
        return x / (x % 7 + 11) + x % (x % 5 + 11);
    }

    static long work4(long x) {
        return x / (x % 7 + 12) + x % (x % 5 + 11);
    }

    static long work5(long x) {
        return x / (x % 7 + 13) + x % (x % 5 + 11);
    }

    static long work6(long x) {
        return x / (x % 7 + 14) + x % (x % 5 + 11);
    }

    static long work7(long x) {
        return x / (x % 7 + 15) + x % (x % 5 + 11);
    }

    static long call(int number, long x) {
        switch (number) {
            case 0: return work0(x);
            case 1: return work1(x);
            case 2: return work2(x);
            case 3: return work3(x);
            case 4: return work4(x);
            case 5: return work5(x);
            case 6: return work6(x);
            default: return work7(x);
        }
    }

    static void run(int number) {
        long end = System.nanoTime() + 150_000_000;
        while (System.nanoTime() < end) {
            for (int i = 0; i < 1000; i++) {
                sink = call(number, sink + i);
            }
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int i = 0; i < 8; i++) {
            int number = i;
            Thread thread = new Thread(() -> run(number), "work" + number);
            thread.start();
            thread.join();
            for (int collection = 0; collection < 3; collection++) {
                System.gc();
            }
        }
    }
}
