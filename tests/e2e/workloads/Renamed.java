/**
 * Renamed COUNT: has that many classes with awkward names compiled and unloaded, so that later ones
 * take their addresses. Run it with -Xbatch.
 */
public final class Renamed {
    public static final class Pattern implements Runnable {
        private long sink;

        @Override
        public void run() {
            for (int i = 0; i < 70_000; i++) {
                sink += i;
            }
        }
    }

    public static void main(String[] args) throws Exception {
        ClassFile pattern = ClassFile.of(Pattern.class);
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            pattern.rename("Renamed$Pattern", "Guest" + i + " \n\0\ud83d\ude00").load().run();
            if (i % 50 == 0) {
                System.gc();
            }
        }
    }
}
