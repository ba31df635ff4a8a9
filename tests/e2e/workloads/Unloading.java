import java.lang.management.ManagementFactory;

/**
 * Unloading COUNT: runs the classes Guest0, Guest1 and so on, each on a thread of its own name, and
 * has them unloaded, so that later ones take their addresses.
 */
public final class Unloading {
    private static void host(Runnable guest) {
        guest.run();
    }

    private static void runGuest(ClassFile pattern, String name) throws Exception {
        Runnable guest = pattern.rename("Guest", name).load();
        Budget.inThread(name, () -> host(guest));
    }

    public static void main(String[] args) throws Exception {
        ClassFile pattern = ClassFile.of(Guest.class);
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            runGuest(pattern, "Guest" + i);
            if (i % 4 == 3) {
                System.gc();
                System.out.println("ran " + (i + 1));
            }
        }
        System.out.println(
            "unloaded " + ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
    }
}
