import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.IntUnaryOperator;
import java.util.zip.CRC32;

/**
 * Prints its thread's id, then passes through every kind of call and stub, briefly and for ever.
 * Keep the methods named interpreted* from being compiled, and those named apart* from being inlined.
 */
public class Transitions {
    interface Shape {
        int apartArea();
    }

    abstract static class Base implements Shape {
        abstract int apartSides();
    }

    static final class One extends Base {
        public int apartArea() { return 1; }
        int apartSides() { return 1; }
    }

    static final class Two extends Base {
        public int apartArea() { return interpretedLeaf(2); }
        int apartSides() { return 2; }
    }

    static final class Three extends Base {
        public int apartArea() { return 3; }
        synchronized int apartSides() { return 3; }
    }

    static final Base[] SHAPES = {new One(), new Two(), new Three()};
    static final Object[] OBJECTS = {"text", new One(), 7, new int[1]};
    static final RuntimeException FAILURE = new RuntimeException();
    static final BigInteger BIG = BigInteger.ONE.shiftLeft(130).subtract(BigInteger.ONE);
    static final byte[] BYTES = new byte[48];
    static MethodHandle handle;
    static volatile Object kept;

    static int interpretedLeaf(int n) {
        return n + 1;
    }

    static synchronized long interpretedWide(long a, int b, double c, long d, int e, long f, int g, long h, int i) {
        return apartWide(a, b, c, d, e, f, g, h, i) + (long) Math.sqrt(c);
    }

    static long apartWide(long a, int b, double c, long d, int e, long f, int g, long h, int i) {
        return a + b + (long) c + d + e + f + g + h + interpretedLeaf(i);
    }

    static int apartRecurse(int depth) {
        return depth == 0 ? 0 : apartRecurse(depth - 1) + 1;
    }

    static void apartThrow() {
        throw FAILURE;
    }

    static void interpretedThrow() {
        apartThrow();
    }

    static void apartPassOn() {
        interpretedThrow();
    }

    static int apartIntrinsics(int n) {
        Object[] copy = new Object[OBJECTS.length];
        System.arraycopy(OBJECTS, 0, copy, 0, 1 + n % OBJECTS.length);
        kept = copy;
        CRC32 crc = new CRC32();
        crc.update(BYTES, 0, n % BYTES.length);
        return (int) (crc.getValue() + System.nanoTime() + Math.sin(n) + BIG.multiply(BIG).signum());
    }

    static long apartRound(int n, IntUnaryOperator lambda) throws Throwable {
        long sum = SHAPES[n % 3].apartSides() + ((Shape) SHAPES[(n + 1) % 3]).apartArea();
        sum += OBJECTS[n & 3] instanceof Shape ? 1 : 0;
        sum += interpretedWide(n, n, n, n, n, n, n, n, n) + apartRecurse(2);
        sum += (int) handle.invokeExact(n) + lambda.applyAsInt(n);
        if (n % 4 == 0)
            sum += apartIntrinsics(n) + Runtime.getRuntime().maxMemory();
        if (n % 8 == 0) {
            try {
                apartPassOn();
            } catch (RuntimeException expected) {
                sum++;
            }
        }
        return sum;
    }

    public static void main(String[] arguments) throws Throwable {
        handle = MethodHandles.lookup().findStatic(Transitions.class, "interpretedLeaf",
                                                   MethodType.methodType(int.class, int.class));
        System.out.println(Files.readSymbolicLink(Paths.get("/proc/thread-self")).getFileName());
        long sum = 0;
        for (int n = 0; ; n = (n + 1) & 0xffffff) {
            sum += apartRound(n, x -> interpretedLeaf(x));
            if (sum == 42)
                kept = sum;
        }
    }
}
