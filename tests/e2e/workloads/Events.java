import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;

/** Causes known numbers of events, each in a method of its own: Events WRITES NAPS [FILE_TO_AWAIT]. */
public final class Events {
    static void writeOften(int writes) throws IOException, InterruptedException {
        try (FileOutputStream out = new FileOutputStream("/dev/null")) {
            for (int i = 0; i < writes; i++) {
                out.write(i);
                // Each sample has a copy of the stack, so a burst would overrun the ring.
                Thread.sleep(5);
            }
        }
    }

    static void nap(int naps) throws InterruptedException {
        for (int i = 0; i < naps; i++)
            Thread.sleep(5);
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 2) {
            System.out.println("ready");
            while (!new File(arguments[2]).exists())
                Thread.sleep(10);
        }
        writeOften(Integer.parseInt(arguments[0]));
        nap(Integer.parseInt(arguments[1]));
    }
}
