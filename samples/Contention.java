import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/**
 * A service that is slow though its CPUs are idle, for `prof -collect threading`: its cache is
 * locked while a missing price is fetched. With the argument `fixed` it is not.
 */
public final class Contention {
    private static final int WORKERS = 8;
    private static final int REQUESTS = 160;

    interface Prices {
        int priceOf(int product);
    }

    /** Stands for a call to a database. */
    static int fetchPrice(int product) {
        try {
            Thread.sleep(20);
        } catch (InterruptedException interruption) {
            Thread.currentThread().interrupt();
        }
        return 100 + product;
    }

    static final class PriceCache implements Prices {
        private final Map<Integer, Integer> prices = new HashMap<>();

        public synchronized int priceOf(int product) {
            return prices.computeIfAbsent(product, Contention::fetchPrice);
        }
    }

    static final class ConcurrentPriceCache implements Prices {
        private final Map<Integer, Integer> prices = new ConcurrentHashMap<>();

        public int priceOf(int product) {
            Integer price = prices.get(product);
            if (price == null) {
                price = fetchPrice(product);
                prices.put(product, price);
            }
            return price;
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        boolean isFixed = arguments.length > 0 && arguments[0].equals("fixed");
        Prices prices = isFixed ? new ConcurrentPriceCache() : new PriceCache();
        ExecutorService workers = Executors.newFixedThreadPool(WORKERS);
        long start = System.nanoTime();
        for (int request = 0; request < REQUESTS; request++) {
            int product = request;
            workers.execute(() -> prices.priceOf(product));
        }
        workers.shutdown();
        workers.awaitTermination(1, TimeUnit.HOURS);
        System.out.printf("%d requests in %.1f s%n", REQUESTS, (System.nanoTime() - start) / 1e9);
    }
}
