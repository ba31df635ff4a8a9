/** Spends its CPU time in loops of known lines. Arguments: the rounds. */
public final class Loops {
    private static volatile long sink;

    static long mix(long value, int steps) {
        for (int i = 0; i < steps; i++) { // inlined loop
            value = value * 31 + (value >>> 7); // inlined line
        }
        return value;
    }

    static long apart(long value) {
        return value ^ (value << 3);
    }

    /** The switches have sizes of their own, which the reader of bytecodes must get right. */
    static long run(long value) {
        for (int i = 0; i < 1000; i += 1) { // outer loop
            switch (i & 3) {
            case 0: value += 1; break;
            case 1: value += 3; break;
            case 2: value += 5; break;
            default: break;
            }
            switch (i) {
            case 7: value ^= 9; break;
            case 700: value ^= 90; break;
            default: break;
            }
            value = apart(mix(value, 300 + (i & 7))); // calling line
        }
        return value;
    }

    public static void main(String[] args) {
        for (int round = Integer.parseInt(args[0]); round > 0; round--) { // main loop
            sink = run(sink);
        }
    }
}
