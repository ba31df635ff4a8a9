import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.function.IntUnaryOperator;
import java.util.zip.CRC32;

/** Stubs SECONDS: that much CPU time in each method, on a thread named after it. */
public final class Stubs {
    private static final byte[] FROM = new byte[1 << 16];
    private static final byte[] TO = new byte[1 << 16];
    private static final CRC32 CRC = new CRC32();
    private static final BigInteger MODULUS = BigInteger.ONE.shiftLeft(2047).setBit(0);
    private static final BigInteger BASE = MODULUS.divide(BigInteger.valueOf(1_000_003));
    private static final BigInteger EXPONENT = BigInteger.valueOf(65_537);
    private static final IntUnaryOperator[] OPERATORS = {
        x -> x + 1, x -> x * 3, x -> x ^ 5, x -> x - 7, x -> x >> 1, x -> ~x, x -> -x, x -> x | 9,
    };
    private static MessageDigest sha256;
    private static int length = FROM.length;
    private static long sink;

    private static void copy() {
        System.arraycopy(FROM, 0, TO, 0, length);
    }

    private static void checksum() {
        CRC.update(FROM, 0, length);
    }

    private static void digest() {
        sha256.update(FROM, 0, 4096);
    }

    private static void power() {
        sink += BASE.modPow(EXPONENT, MODULUS).intValue();
    }

    private static void clock() {
        for (int i = 0; i < 100; i++) {
            sink += System.nanoTime();
        }
    }

    private static void dispatch() {
        for (int i = 0; i < 1000; i++) {
            sink += OPERATORS[i & 7].applyAsInt(i);
        }
    }

    private static void fail() {
        throw new IllegalStateException();
    }

    private static void raise() {
        try {
            fail();
        } catch (IllegalStateException expected) {
            sink++;
        }
    }

    private static void repeat(String name, double seconds, Runnable step) throws Exception {
        Budget.inThread(name, () -> {
            for (Budget budget = new Budget(seconds); budget.remains(); ) {
                for (int i = 0; i < 100; i++) {
                    step.run();
                }
            }
        });
    }

    public static void main(String[] args) throws Exception {
        double seconds = Double.parseDouble(args[0]);
        sha256 = MessageDigest.getInstance("SHA-256");
        repeat("copy", seconds, Stubs::copy);
        repeat("checksum", seconds, Stubs::checksum);
        repeat("digest", seconds, Stubs::digest);
        repeat("power", seconds, Stubs::power);
        repeat("clock", seconds, Stubs::clock);
        repeat("dispatch", seconds, Stubs::dispatch);
        repeat("raise", seconds, Stubs::raise);
    }
}
