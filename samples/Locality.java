import java.util.Arrays;
import java.util.Random;

/**
 * Pairs of methods that do the same work at different speeds, for `prof -collect
 * uarch-exploration`: one pair differs in cache misses, the other in mispredicted branches.
 */
public final class Locality {
    private static final int SIDE = 4096;

    static long sumByRows(int[] matrix) {
        long sum = 0;
        for (int row = 0; row < SIDE; row++)
            for (int column = 0; column < SIDE; column++)
                sum += matrix[row * SIDE + column];
        return sum;
    }

    static long sumByColumns(int[] matrix) {
        long sum = 0;
        for (int column = 0; column < SIDE; column++)
            for (int row = 0; row < SIDE; row++)
                sum += matrix[row * SIDE + column];
        return sum;
    }

    static int keepFromSorted(int[] values, int[] kept) {
        int count = 0;
        for (int value : values)
            if (value >= 0)
                kept[count++] = value;
        return count;
    }

    static int keepFromShuffled(int[] values, int[] kept) {
        int count = 0;
        for (int value : values)
            if (value >= 0)
                kept[count++] = value;
        return count;
    }

    public static void main(String[] arguments) {
        if (arguments.length > 1 || arguments.length == 1 && !arguments[0].matches("\\d{1,6}")) {
            System.err.println("usage: Locality [ROUNDS]");
            System.exit(2);
        }
        int rounds = arguments.length == 1 ? Integer.parseInt(arguments[0]) : 20;
        int[] shuffled = new Random(1).ints(SIDE * SIDE).toArray();
        int[] sorted = shuffled.clone();
        Arrays.sort(sorted);
        int[] kept = new int[shuffled.length];
        long checksum = 0;
        for (int round = 0; round < rounds; round++)
            checksum += sumByRows(shuffled) + sumByColumns(shuffled)
                + keepFromSorted(sorted, kept) + keepFromShuffled(shuffled, kept);
        System.out.println("checksum " + checksum);
    }
}
