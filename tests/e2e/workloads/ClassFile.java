import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/** A compiled class of the class path, to be loaded again under other names. */
final class ClassFile {
    private final String bytes;

    private ClassFile(String bytes) {
        this.bytes = bytes;
    }

    static ClassFile of(Class<?> type) throws Exception {
        byte[] bytes = Files.readAllBytes(
            Paths.get(type.getResource(type.getName() + ".class").toURI()));
        return new ClassFile(new String(bytes, StandardCharsets.ISO_8859_1));
    }

    private static String constant(String text) throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        new DataOutputStream(out).writeUTF(text);
        return out.toString("ISO-8859-1");
    }

    ClassFile rename(String from, String to) throws IOException {
        return new ClassFile(bytes.replace(constant(from), constant(to)));
    }

    byte[] bytes() {
        return bytes.getBytes(StandardCharsets.ISO_8859_1);
    }

    /** An instance, in a loader of its own. */
    Runnable load() throws ReflectiveOperationException {
        return (Runnable) new Loader().define(bytes()).getConstructor().newInstance();
    }

    private static final class Loader extends ClassLoader {
        Class<?> define(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }
}
