import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.nio.file.Path;

/** Foreign SECONDS, for JDK 21 and later: calls into foreign.c, the library `foreign.library`. */
public final class Foreign {
    private static final FunctionDescriptor STEPS = FunctionDescriptor.ofVoid(ValueLayout.JAVA_INT);
    private static final MethodHandle WORK = find("foreign_work", STEPS);
    private static final MethodHandle CALL_BACK = find(
        "foreign_call_back", FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.JAVA_INT));
    private static volatile long sink;

    private static MethodHandle find(String name, FunctionDescriptor descriptor) {
        SymbolLookup library = SymbolLookup.libraryLookup(
            Path.of(System.getProperty("foreign.library")), Arena.global());
        return Linker.nativeLinker().downcallHandle(library.find(name).orElseThrow(), descriptor);
    }

    private static void calledBack(int steps) {
        long x = sink;
        for (int i = 0; i < steps; i++) {
            x = x * 6364136223846793005L + (x >>> 33) + 1;
        }
        sink = x;
    }

    private static void down() throws Throwable {
        WORK.invokeExact(200);
    }

    private static void up(MemorySegment callback) throws Throwable {
        CALL_BACK.invokeExact(callback, 200);
    }

    private static void repeat(double seconds, MemorySegment callback) {
        try {
            for (Budget budget = new Budget(seconds); budget.remains(); ) {
                for (int i = 0; i < 1000; i++) {
                    if (callback == null) {
                        down();
                    } else {
                        up(callback);
                    }
                }
            }
        } catch (Throwable error) {
            throw new IllegalStateException(error);
        }
    }

    public static void main(String[] args) throws Exception {
        double seconds = Double.parseDouble(args[0]);
        MethodHandle target =
            MethodHandles.lookup().findStatic(Foreign.class, "calledBack", STEPS.toMethodType());
        MemorySegment callback = Linker.nativeLinker().upcallStub(target, STEPS, Arena.global());
        Budget.inThread("down", () -> repeat(seconds, null));
        Budget.inThread("up", () -> repeat(seconds, callback));
    }
}
