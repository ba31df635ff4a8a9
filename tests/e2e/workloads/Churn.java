import java.lang.management.ManagementFactory;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.LongUnaryOperator;

/**
 * Churn FILE: for ever loads classes, has them compiled and unloaded, and makes garbage. Prints
 * "ready", and keeps the number of unloaded classes in FILE.
 */
public final class Churn {
    private static final Object[] KEPT = new Object[4096];
    private static volatile long sink;

    public static final class Step implements LongUnaryOperator {
        private static long mix(long x) {
            return x * 6364136223846793005L + (x >>> 33);
        }

        @Override
        public long applyAsLong(long x) {
            for (int i = 0; i < 20; i++) {
                x = mix(x) + i;
            }
            return x;
        }
    }

    private static final class Loader extends ClassLoader {
        LongUnaryOperator load(byte[] bytes) throws ReflectiveOperationException {
            Class<?> type = defineClass("Churn$Step", bytes, 0, bytes.length);
            return (LongUnaryOperator) type.getConstructor().newInstance();
        }
    }

    public static void main(String[] args) throws Exception {
        URI pattern = Churn.class.getResource("Churn$Step.class").toURI();
        byte[] bytes = Files.readAllBytes(Paths.get(pattern));
        for (long round = 1; ; round++) {
            LongUnaryOperator step = new Loader().load(bytes);
            for (int i = 0; i < 3000; i++) {
                sink = step.applyAsLong(sink);
                KEPT[i] = new byte[256];
            }
            if (round % 50 == 0) {
                System.gc();
                long unloaded = ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
                Files.write(Paths.get(args[0]), Long.toString(unloaded).getBytes());
            }
            if (round == 500) {
                System.out.println("ready");
            }
        }
    }
}
