import java.io.File;
import java.net.URISyntaxException;

/**
 * Java calls C, which calls Java, which calls C, which spends its time in libc. The C half is
 * mixed_mode.c, built at -O2 without frame pointers. One stack shows all five.
 *
 * <pre>
 * prof -collect hotspots -- java -cp . MixedMode
 * prof -report top-down
 * </pre>
 */
public final class MixedMode {
    /** Calls {@link #processBatch} for each batch, and adds up what it returns. */
    private static native double forEachBatch(int batches);

    /** Writes numbers as text and reads them back. */
    private static native double roundTrip(int first, int count);

    private static double processBatch(int batch) {
        return roundTrip(batch * 1000, 1000);
    }

    /** The library lies beside this class, wherever the samples are installed. */
    private static void loadLibrary() throws URISyntaxException {
        File folder = new File(
                MixedMode.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        System.load(new File(folder, "libmixedmode.so").getPath());
    }

    public static void main(String[] args) throws URISyntaxException {
        if (args.length > 1 || (args.length == 1 && !args[0].matches("[0-9]{1,4}"))) {
            System.err.println("usage: MixedMode [SECONDS]");
            System.exit(2);
        }
        long seconds = args.length == 1 ? Long.parseLong(args[0]) : 3;
        loadLibrary();

        long start = System.nanoTime();
        double checksum;
        do {
            checksum = forEachBatch(100);
        } while (System.nanoTime() - start < seconds * 1_000_000_000L);
        System.out.println("checksum " + checksum);
    }
}
