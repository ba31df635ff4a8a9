import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;

/**
 * Writes the same entries to two files, for `prof -collect io`: once with a system call for each
 * field and a sync for each entry, and once through a buffer with a sync for each batch.
 */
public final class Journal {
    private static final int BATCH = 500;

    static void append(DataOutputStream out, int id) throws IOException {
        out.writeInt(id);
        out.writeBytes("order accepted\n");
    }

    static void saveEachEntry(File file, int entries) throws IOException {
        try (FileOutputStream raw = new FileOutputStream(file)) {
            DataOutputStream out = new DataOutputStream(raw);
            for (int id = 1; id <= entries; id++) {
                append(out, id);
                raw.getFD().sync();
            }
        }
    }

    static void saveInBatches(File file, int entries) throws IOException {
        try (FileOutputStream raw = new FileOutputStream(file)) {
            DataOutputStream out = new DataOutputStream(new BufferedOutputStream(raw, 1 << 16));
            for (int id = 1; id <= entries; id++) {
                append(out, id);
                if (id % BATCH == 0 || id == entries) {
                    out.flush();
                    raw.getFD().sync();
                }
            }
        }
    }

    /** In the current folder, since /tmp is often in memory, where a sync costs nothing. */
    static File temporaryFile(String prefix) throws IOException {
        File file = File.createTempFile(prefix, ".journal", new File("."));
        file.deleteOnExit();
        return file;
    }

    public static void main(String[] args) throws IOException {
        int entries = args.length > 0 ? Integer.parseInt(args[0]) : 2000;
        long start = System.nanoTime();
        saveEachEntry(temporaryFile("each-"), entries);
        long middle = System.nanoTime();
        saveInBatches(temporaryFile("batched-"), entries);
        System.out.printf("each entry: %d ms, in batches: %d ms%n", (middle - start) / 1_000_000,
                          (System.nanoTime() - middle) / 1_000_000);
    }
}
