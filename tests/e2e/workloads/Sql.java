import java.lang.management.ManagementFactory;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;

/** Sql URL SECONDS [wait]: keeps a shop in a database for that much CPU time, and then may wait. */
public final class Sql {
    private static final int CUSTOMERS = 200;
    private static final int ORDERS_PER_ROUND = 300;
    private static final String[] QUERIES = {
        "SELECT c.region, COUNT(*), SUM(o.price), MAX(o.note) FROM orders o"
            + " JOIN customers c ON c.id = o.customer WHERE o.price > %d GROUP BY c.region",
        "SELECT id, UPPER(note) FROM orders WHERE note LIKE '%%%d%%' ORDER BY price DESC"
            + " FETCH FIRST 20 ROWS ONLY",
        "SELECT name FROM customers c WHERE %d < (SELECT AVG(price) FROM orders"
            + " WHERE customer = c.id) ORDER BY name",
        "SELECT DISTINCT customer FROM orders WHERE price < %d UNION SELECT region FROM customers",
    };

    private static void open(Statement statement) throws SQLException {
        statement.execute(
            "CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(40), region INT)");
        statement.execute("CREATE TABLE orders (id INT PRIMARY KEY,"
            + " customer INT REFERENCES customers (id), price DECIMAL(12, 2), note VARCHAR(40))");
        for (int id = 0; id < CUSTOMERS; id++) {
            statement.execute(
                "INSERT INTO customers VALUES (" + id + ", 'name " + id + "', " + id % 7 + ")");
        }
    }

    private static void takeOrders(Connection shop, int first, Random random) throws SQLException {
        try (PreparedStatement insert =
                 shop.prepareStatement("INSERT INTO orders VALUES (?, ?, ?, ?)")) {
            for (int id = first; id < first + ORDERS_PER_ROUND; id++) {
                insert.setInt(1, id);
                insert.setInt(2, random.nextInt(CUSTOMERS));
                insert.setBigDecimal(3, BigDecimal.valueOf(random.nextInt(10_000), 2));
                insert.setString(4, Long.toString(random.nextLong(), 36));
                insert.executeUpdate();
            }
        }
    }

    private static long report(Statement statement, Random random) throws SQLException {
        long characters = 0;
        for (String query : QUERIES) {
            try (ResultSet rows =
                     statement.executeQuery(String.format(query, random.nextInt(100)))) {
                while (rows.next()) {
                    characters += rows.getString(1).length();
                }
            }
        }
        return characters;
    }

    public static void main(String[] args) throws Exception {
        Connection shop = DriverManager.getConnection(args[0]);
        Statement statement = shop.createStatement();
        open(statement);
        shop.setAutoCommit(false);
        Random random = new Random(1);
        double end = Double.parseDouble(args[1]) * 1e9;
        long characters = 0;
        int next = 0;
        do {
            takeOrders(shop, next, random);
            next += ORDERS_PER_ROUND;
            statement.execute("UPDATE orders SET price = price + 1 WHERE customer = "
                + random.nextInt(CUSTOMERS));
            statement.execute("DELETE FROM orders WHERE id < " + (next - 10 * ORDERS_PER_ROUND));
            shop.commit();
            characters += report(statement, random);
        } while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end);
        System.out.println(next + " orders, " + characters + " characters of reports");
        if (args.length > 2) {
            Thread.sleep(Long.MAX_VALUE);
        }
    }
}
