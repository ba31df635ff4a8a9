import java.io.IOException;

/** Copies stdin to both stdout and stderr. */
public final class Echo {
    public static void main(String[] args) throws IOException {
        byte[] buffer = new byte[4096];
        for (int size; (size = System.in.read(buffer)) > 0;) {
            System.out.write(buffer, 0, size);
            System.err.write(buffer, 0, size);
        }
        System.out.flush();
        System.err.flush();
    }
}
