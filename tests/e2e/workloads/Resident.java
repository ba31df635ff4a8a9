import java.io.FileInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Resident [load LIBRARY | threads COUNT | files]: does that, prints "ready", and spins for ever.
 * "files" uses up its file descriptors.
 */
public final class Resident {
    private static final List<Object> HELD = new ArrayList<>();
    private static volatile long sink;

    private static void spin() {
        long state = sink;
        for (int i = 0; i < 100_000; i++) {
            state = state * 6364136223846793005L + (state >>> 33) + 1;
        }
        sink = state;
    }

    private static void startIdleThreads(int count) {
        for (int i = 0; i < count; i++) {
            new Thread() {
                @Override
                public void run() {
                    for (;;) {
                        java.util.concurrent.locks.LockSupport.park();
                    }
                }
            }.start();
        }
    }

    private static void useUpDescriptors() {
        try {
            for (;;) {
                HELD.add(new FileInputStream("/dev/null"));
            }
        } catch (IOException full) {
            return;
        }
    }

    public static void main(String[] args) {
        for (int i = 0; i < 200; i++) {
            spin();
        }
        String what = args.length > 0 ? args[0] : "";
        if (what.equals("load")) {
            System.load(args[1]);
        } else if (what.equals("threads")) {
            startIdleThreads(Integer.parseInt(args[1]));
        } else if (what.equals("files")) {
            useUpDescriptors();
        }
        System.out.println("ready");
        for (;;) {
            spin();
        }
    }
}
