import java.io.IOException;
import java.util.Arrays;

/**
 * Times equal slices of work, 60 calls deep. Prints the median slice in nanoseconds, and the median
 * of how many times longer a slice took than its own pace accounts for.
 */
public class Slices {
    static final int DEPTH = 60;
    static final int STEPS = 4_000;
    static long state = 1;

    static long work(long value) {
        for (int i = 0; i < STEPS; i++) {
            value = value * 6364136223846793005L + (value >>> 29);
        }
        return value;
    }

    static long descend(int depth, long value) {
        return depth == 0 ? work(value) : descend(depth - 1, value + depth) + 1;
    }

    static double median(double[] values) {
        Arrays.sort(values);
        return values[values.length / 2];
    }

    static long timeSlice(double[] descents) {
        long start = System.nanoTime(), last = start;
        for (int i = 0; i < descents.length; i++) {
            state = descend(DEPTH, state);
            long now = System.nanoTime();
            descents[i] = now - last;
            last = now;
        }
        return last - start;
    }

    static String timeSlices(int slices, double[] descents) {
        double[] times = new double[slices], stretches = new double[slices];
        for (int slice = 0; slice < slices; slice++) {
            times[slice] = timeSlice(descents);
            stretches[slice] = times[slice] / (median(descents) * descents.length);
        }
        return median(times) + " " + median(stretches);
    }

    /** The arguments are the slices to warm up with, those to time, and the descents in each. */
    public static void main(String[] arguments) throws IOException {
        double[] descents = new double[Integer.parseInt(arguments[2])];
        timeSlices(Integer.parseInt(arguments[0]), descents);
        System.out.println("warm");
        System.out.println(timeSlices(Integer.parseInt(arguments[1]), descents));
        System.in.read(); // so that what a profiler does at the end is not counted
    }
}
