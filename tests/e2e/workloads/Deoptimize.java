import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Prints its thread's id, then for ever has compiled frames deoptimised while they are running. */
public class Deoptimize {
    static final MutableCallSite SITE = new MutableCallSite(MethodType.methodType(int.class));
    static final MethodHandle CURRENT = SITE.dynamicInvoker();

    static void apartChange(int n) {
        if (n % 6000 == 0)
            SITE.setTarget(MethodHandles.constant(int.class, n));
    }

    static int inner(int n) throws Throwable {
        apartChange(n);
        return (int) CURRENT.invokeExact();
    }

    static int apartOuter(int n, int depth) throws Throwable {
        return (depth == 0 ? inner(n) : apartOuter(n, depth - 1)) + (int) CURRENT.invokeExact();
    }

    public static void main(String[] arguments) throws Throwable {
        System.out.println(Files.readSymbolicLink(Paths.get("/proc/thread-self")).getFileName());
        for (int n = 0; ; n++)
            apartOuter(n, n % 6000 == 0 ? 400 : 0);
    }
}
