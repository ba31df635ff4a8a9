import java.util.Map;
import java.util.TreeMap;

/** A fixed piece of work that takes about 0.1 s, the JVM's start included. */
public class Brief {
    public static void main(String[] arguments) {
        Map<String, Integer> counts = new TreeMap<>();
        for (int i = 0; i < 100_000; i++)
            counts.merge(Integer.toHexString(i * 31 % 5000), 1, Integer::sum);
        System.out.println(counts.size() + " words");
    }
}
