import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A service with both kinds of memory trouble, for `prof -collect memory-consumption`: it makes far
 * more garbage than it needs to, and it never forgets a session. `Sessions fixed` has neither.
 */
public final class Sessions {
    private static final int REQUESTS = 40_000;
    private static final int ROWS = 60;
    private static final int MAX_SESSIONS = 1000;

    static String renderByConcatenation(int user) {
        String page = "";
        for (int row = 0; row < ROWS; row++)
            page += "<tr><td>" + user + "</td><td>" + row + "</td></tr>";
        return page;
    }

    static String renderWithBuilder(int user) {
        StringBuilder page = new StringBuilder(2048);
        for (int row = 0; row < ROWS; row++)
            page.append("<tr><td>").append(user).append("</td><td>").append(row).append("</td></tr>");
        return page.toString();
    }

    static void openSession(Map<Integer, byte[]> sessions, int user) {
        sessions.put(user, new byte[2000]);
    }

    @SuppressWarnings("serial")
    static Map<Integer, byte[]> boundedMap() {
        return new LinkedHashMap<Integer, byte[]>() {
            @Override
            protected boolean removeEldestEntry(Map.Entry<Integer, byte[]> eldest) {
                return size() > MAX_SESSIONS;
            }
        };
    }

    public static void main(String[] arguments) {
        boolean isFixed = arguments.length > 0 && arguments[0].equals("fixed");
        Map<Integer, byte[]> sessions = isFixed ? boundedMap() : new HashMap<>();
        long characters = 0;
        for (int user = 0; user < REQUESTS; user++) {
            openSession(sessions, user);
            characters += (isFixed ? renderWithBuilder(user) : renderByConcatenation(user)).length();
        }
        System.out.println(characters + " characters for " + sessions.size() + " open sessions");
    }
}
