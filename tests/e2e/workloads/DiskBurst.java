import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;

/** Idles until the file CUE exists, writes 64 MB to DISK in one burst, and idles again. */
public class DiskBurst {
    public static void main(String[] args) throws Exception {
        File cue = new File(args[0]);
        System.out.println("ready");
        while (!cue.exists()) {
            Thread.sleep(20);
        }
        writeBurst(args[1]);
        Thread.sleep(Long.MAX_VALUE);
    }

    static void writeBurst(String disk) throws IOException {
        byte[] block = new byte[1 << 20];
        try (RandomAccessFile file = new RandomAccessFile(disk, "rwd")) {
            for (int i = 0; i < 64; i++) {
                file.write(block);
            }
        }
    }
}
