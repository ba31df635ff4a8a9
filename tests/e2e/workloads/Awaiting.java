import java.io.File;

/** Awaiting FILE: prints "awaiting FILE", and once it exists works in Java and in the JVM. */
public final class Awaiting {
    private static void traceStacks() {
        for (Budget budget = new Budget(0.15); budget.remains(); ) {
            for (int i = 0; i < 1000; i++) {
                new Throwable().fillInStackTrace();
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Budget.burn(0.001);
        System.out.println("awaiting ".concat(args[0]));
        while (!new File(args[0]).exists()) {
            Thread.sleep(2);
        }
        Budget.burn(0.15);
        traceStacks();
    }
}
