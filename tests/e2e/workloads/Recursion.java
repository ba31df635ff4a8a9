/**
 * Recursion DEPTH TURNS LEFT RIGHT: descends DEPTH calls from left() and uses LEFT seconds of CPU
 * time there, then likewise from right(). The frames between are the same, to the byte. Only the
 * leaf, which a static field chooses, tells which root is true.
 */
public final class Recursion {
    private static boolean isLeft;
    private static double seconds;

    private static void underLeft() {
        Budget.burn(seconds);
    }

    private static void underRight() {
        Budget.burn(seconds);
    }

    private static int descend(int depth) {
        if (depth > 1) {
            return descend(depth - 1) + 1;
        }
        if (isLeft) {
            underLeft();
        } else {
            underRight();
        }
        return 1;
    }

    private static void left(int depth) {
        descend(depth);
    }

    private static void right(int depth) {
        descend(depth);
    }

    private static void takeTurns(int depth, int turns, double leftSeconds, double rightSeconds) {
        for (int i = 0; i < turns; i++) {
            isLeft = true;
            seconds = leftSeconds;
            left(depth);
            isLeft = false;
            seconds = rightSeconds;
            right(depth);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        int depth = Integer.parseInt(args[0]);
        int turns = Integer.parseInt(args[1]);
        double leftSeconds = Double.parseDouble(args[2]);
        double rightSeconds = Double.parseDouble(args[3]);
        Budget.burn(0.01);
        Budget.inThread("deep", () -> takeTurns(depth, turns, leftSeconds, rightSeconds));
    }
}
