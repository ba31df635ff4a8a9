import java.util.Arrays;
import java.util.Locale;
import java.util.Random;

/**
 * Multiplies two matrices twice: as in the textbook, and in blocks that fit the cache. Both do the
 * same arithmetic, and a profile shows which line makes the first one slow.
 *
 * <pre>
 * prof -collect hotspots -- java -cp . MatrixMultiplication
 * prof -report hotspots -group-by source-line
 * </pre>
 */
public final class MatrixMultiplication {
    private static final int DEFAULT_SIZE = 1000;
    private static final int MAX_SIZE = 20000;
    private static final int BLOCK = 256;

    /** Walks down a column of b, so that every step lands in another array. */
    static double[][] multiplyNaive(double[][] a, double[][] b) {
        double[][] product = new double[a.length][b[0].length];
        for (int i = 0; i < a.length; i++) {
            for (int j = 0; j < b[0].length; j++) {
                double sum = 0;
                for (int k = 0; k < b.length; k++) {
                    sum += a[i][k] * b[k][j];
                }
                product[i][j] = sum;
            }
        }
        return product;
    }

    /** Walks along rows, and is done with one block of b before it touches the next. */
    static double[][] multiplyBlocked(double[][] a, double[][] b) {
        int columns = b[0].length;
        double[][] product = new double[a.length][columns];
        for (int top = 0; top < b.length; top += BLOCK) {
            int bottom = Math.min(top + BLOCK, b.length);
            for (int left = 0; left < columns; left += BLOCK) {
                int right = Math.min(left + BLOCK, columns);
                for (int i = 0; i < a.length; i++) {
                    for (int k = top; k < bottom; k++) {
                        addScaled(product[i], a[i][k], b[k], left, right);
                    }
                }
            }
        }
        return product;
    }

    private static void addScaled(double[] target, double factor, double[] row, int from, int to) {
        for (int j = from; j < to; j++) {
            target[j] += factor * row[j];
        }
    }

    private static double[][] randomMatrix(int rows, int columns, Random random) {
        double[][] matrix = new double[rows][columns];
        for (double[] row : matrix) {
            for (int j = 0; j < columns; j++) {
                row[j] = random.nextDouble();
            }
        }
        return matrix;
    }

    private static int parseSize(String text) {
        int size = text.matches("[0-9]{1,9}") ? Integer.parseInt(text) : 0;
        if (size < 1 || size > MAX_SIZE) {
            refuse("a size is a whole number from 1 to " + MAX_SIZE + ", not '" + text + "'");
        }
        return size;
    }

    private static void refuse(String reason) {
        System.err.println("MatrixMultiplication: " + reason);
        System.err.println("usage: MatrixMultiplication [A_ROWS A_COLUMNS B_ROWS B_COLUMNS]");
        System.exit(2);
    }

    private static void printTime(String variant, long nanoseconds) {
        System.out.printf(Locale.ROOT, "%-8s %.2f s%n", variant, nanoseconds / 1e9);
    }

    public static void main(String[] args) {
        if (args.length != 0 && args.length != 4) {
            refuse("give four sizes or none");
        }
        int[] sizes = {DEFAULT_SIZE, DEFAULT_SIZE, DEFAULT_SIZE, DEFAULT_SIZE};
        for (int i = 0; i < args.length; i++) {
            sizes[i] = parseSize(args[i]);
        }
        if (sizes[1] != sizes[2]) {
            refuse("A has " + sizes[1] + " columns, so B needs as many rows, not " + sizes[2]);
        }

        Random random = new Random(1);
        double[][] a = randomMatrix(sizes[0], sizes[1], random);
        double[][] b = randomMatrix(sizes[2], sizes[3], random);
        System.out.printf(Locale.ROOT, "Multiplying %d x %d by %d x %d%n",
                sizes[0], sizes[1], sizes[2], sizes[3]);

        long start = System.nanoTime();
        double[][] naive = multiplyNaive(a, b);
        long middle = System.nanoTime();
        double[][] blocked = multiplyBlocked(a, b);
        long end = System.nanoTime();
        printTime("naive", middle - start);
        printTime("blocked", end - middle);

        // Both add the same terms in the same order, so not even the rounding differs.
        if (!Arrays.deepEquals(naive, blocked)) {
            throw new AssertionError("the two products differ");
        }
    }
}
