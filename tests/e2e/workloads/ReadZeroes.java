import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** ReadZeroes SECONDS: uses that much CPU time, much of it in the kernel. */
public final class ReadZeroes {
    private static void readSome(InputStream zeroes, byte[] buffer) throws IOException {
        for (int i = 0; i < 1000; i++) {
            if (zeroes.read(buffer) < 0) {
                throw new IOException("/dev/zero ended");
            }
        }
    }

    public static void main(String[] args) throws IOException {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long end = clock.getCurrentThreadCpuTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        byte[] buffer = new byte[8192];
        try (InputStream zeroes = new FileInputStream("/dev/zero")) {
            while (clock.getCurrentThreadCpuTime() < end) {
                readSome(zeroes, buffer);
            }
        }
    }
}
