import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;

/** Does as transfers.c does, through the JDK's streams, channels and sockets. */
public class Transfers {
    static final int LARGE = 4 << 20, HEADER = 12, BODY = 400, MESSAGE = 100;
    /** Up to 250 calls at each tier's stack depth may get no stack, and must stay under 2%. */
    static final int RECORDS = 75000;
    static final byte[] DATA = new byte[BODY];
    static final List<Object> KEPT_OPEN = new ArrayList<>();

    static <T> T keep(T file) {
        KEPT_OPEN.add(file);
        return file;
    }

    static void tell(String method, String direction, long bytes, String file) {
        System.out.println("Transfers." + method + " " + direction + " " + bytes + " " + file);
    }

    static void writeLarge(FileChannel out) throws IOException {
        long total = 0;
        for (int i = 0; i < 3; i++)
            total += out.write(ByteBuffer.allocate(LARGE));
        tell("writeLarge", "written", total, "large");
    }

    static void readLarge(InputStream in) throws IOException {
        long total = 0;
        byte[] block = new byte[LARGE];
        for (int size; (size = in.read(block)) > 0;)
            total += size;
        tell("readLarge", "read", total, "large");
    }

    static void writeHeader(OutputStream out) throws IOException {
        out.write(DATA, 0, HEADER);
    }

    static void writeBody(OutputStream out) throws IOException {
        out.write(DATA, 0, BODY);
    }

    static void writeRecords(OutputStream out) throws IOException {
        for (int i = 0; i < RECORDS; i++) {
            writeHeader(out);
            writeBody(out);
        }
        tell("writeHeader", "written", (long) RECORDS * HEADER, "records");
        tell("writeBody", "written", (long) RECORDS * BODY, "records");
    }

    static void receive(Socket socket) {
        long total = 0;
        byte[] block = new byte[MESSAGE];
        try {
            for (int size; (size = socket.getInputStream().read(block)) > 0;)
                total += size;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        tell("receive", "read", total, "tcp from 127.0.0.1 to port " + socket.getLocalPort());
    }

    static void transmit(Socket socket) throws IOException {
        for (int i = 0; i < RECORDS; i++)
            socket.getOutputStream().write(DATA, 0, MESSAGE);
        tell("transmit", "written", (long) RECORDS * MESSAGE, "tcp to 127.0.0.1:" + socket.getPort());
    }

    static void talk() throws Exception {
        InetAddress loopback = InetAddress.getByName("127.0.0.1");
        ServerSocket listener = keep(new ServerSocket(0, 1, loopback));
        Socket client = keep(new Socket(loopback, listener.getLocalPort()));
        Socket server = keep(listener.accept());
        Thread receiver = new Thread(() -> receive(server));
        receiver.start();
        transmit(client);
        client.shutdownOutput();
        receiver.join();
    }

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        while (!new File("go").exists())
            Thread.sleep(10);
        writeLarge(keep(new FileOutputStream("large")).getChannel());
        readLarge(keep(new FileInputStream("large")));
        writeRecords(keep(new FileOutputStream("records")));
        talk();
        System.out.println("done");
        Thread.sleep(Long.MAX_VALUE);
    }
}
