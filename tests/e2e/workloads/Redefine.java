import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;

/**
 * Redefine COUNT SECONDS, as its own -javaagent: gives Hot the code of Hot and of Other in turn,
 * and runs it on a thread named after the method that this version calls.
 */
public final class Redefine {
    private static Instrumentation instrumentation;
    private static volatile long sink;

    static final class Hot {
        static long work(long x) {
            return first(x);
        }

        static long first(long x) {
            for (int i = 0; i < 20_000; i++) x = x * 6364136223846793005L + (x >>> 33); // first
            return x;
        }

        static long second(long x) {
            return x;
        }
    }

    static final class Other {
        static long work(long x) {
            return second(x);
        }

        static long first(long x) {
            return x;
        }

        static long second(long x) {
            for (int i = 0; i < 20_000; i++) x = x * 6364136223846793005L + (x >>> 33); // second
            return x;
        }
    }

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    static void use(double seconds) {
        for (Budget budget = new Budget(seconds); budget.remains(); ) {
            for (int i = 0; i < 10; i++) {
                sink = Hot.work(sink + 1);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        double seconds = Double.parseDouble(args[1]);
        ClassFile[] versions = {
            ClassFile.of(Hot.class),
            ClassFile.of(Other.class).rename(Other.class.getName(), Hot.class.getName()),
        };
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            byte[] code = versions[i % 2].bytes();
            instrumentation.redefineClasses(new ClassDefinition(Hot.class, code));
            System.gc();
            Budget.inThread(i % 2 == 0 ? "first" : "second", () -> use(seconds));
        }
    }
}
