import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.channels.Selector;

/** Waits for 300 ms each to read from a socket, to accept one and to select. Prints the port. */
public class SocketWaits {
    static final int MILLISECONDS = 300;

    static void read(Socket socket) throws Exception {
        socket.setSoTimeout(MILLISECONDS);
        try {
            socket.getInputStream().read(new byte[100]);
        } catch (SocketTimeoutException expected) {
        }
    }

    static void accept(ServerSocket server) throws Exception {
        server.setSoTimeout(MILLISECONDS);
        try {
            server.accept();
        } catch (SocketTimeoutException expected) {
        }
    }

    static void select(Selector selector) throws Exception {
        selector.select(MILLISECONDS);
    }

    public static void main(String[] arguments) throws Exception {
        InetAddress loopback = InetAddress.getByName("127.0.0.1");
        try (ServerSocket server = new ServerSocket(0, 1, loopback);
             Socket client = new Socket(loopback, server.getLocalPort());
             Socket accepted = server.accept()) {
            read(accepted);
            accept(server);
            select(Selector.open());
            System.out.println(server.getLocalPort());
        }
    }
}
