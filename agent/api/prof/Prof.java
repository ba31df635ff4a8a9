package prof;

import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * Pauses and resumes prof, leaves marks, and names tasks, from inside a Java program. Where the
 * program is not profiled, the calls do nothing. Any thread may call.
 *
 * <pre>
 * try (Prof.Task task = Prof.task("parse")) {
 *     parse(input);
 * }
 * </pre>
 */
public final class Prof {
    /** Ends when it is closed, and so do the tasks inside it. */
    public static final class Task implements AutoCloseable {
        private long handle;

        private Task(long handle) {
            this.handle = handle;
        }

        @Override
        public void close() {
            long open = handle;
            if (open != NO_TASK) {
                handle = NO_TASK;
                sendTaskEnd(open);
            }
        }
    }

    private static final long NO_TASK = -1;
    private static final Task IGNORED_TASK = new Task(NO_TASK);
    private static final Method IS_VIRTUAL = findMethod(Thread.class, "isVirtual");

    // The agent may be attached at any time, and each look for it that fails costs an exception.
    private static final long LOOK_PERIOD_NANOS = 250_000_000;
    private static final long URGENT_LOOK_PERIOD_NANOS = 5_000_000;

    private static volatile boolean hasAgent = findAgent() || loadAgent() && findAgent();
    private static volatile long lastLookNanos = System.nanoTime();

    private Prof() {}

    /** Pauses the whole collection. Pauses do not nest. */
    public static void pause() {
        if (hasAgent(URGENT_LOOK_PERIOD_NANOS)) {
            sendPaused(true);
        }
    }

    public static void resume() {
        if (hasAgent(URGENT_LOOK_PERIOD_NANOS)) {
            sendPaused(false);
        }
    }

    /** Names this moment. */
    public static void mark(String name) {
        if (hasAgent(LOOK_PERIOD_NANOS)) {
            sendMark(String.valueOf(name));
        }
    }

    /**
     * This thread's samples belong to the task until it is closed. Tasks nest. On a virtual thread
     * the task is ignored, since its carrier runs other threads' code meanwhile.
     */
    public static Task task(String name) {
        if (!hasAgent(LOOK_PERIOD_NANOS) || mayBeOnVirtualThread()) {
            return IGNORED_TASK;
        }
        long handle = sendTaskBegin(String.valueOf(name));
        return handle == NO_TASK ? IGNORED_TASK : new Task(handle);
    }

    private static boolean hasAgent(long lookPeriodNanos) {
        if (!hasAgent) {
            long now = System.nanoTime();
            if (now - lastLookNanos >= lookPeriodNanos) {
                lastLookNanos = now;
                if (findAgent()) {
                    hasAgent = true;
                }
            }
        }
        return hasAgent;
    }

    private static boolean findAgent() {
        try {
            probe();
            return true;
        } catch (UnsatisfiedLinkError absent) {
            return false;
        }
    }

    /** For a JVM that runs under prof but has no agent, such as one that a script started. */
    private static boolean loadAgent() {
        try {
            String path = System.getenv("PROF_API_LIBRARY");
            if (path == null || !loadsSilently() || hasRaisedPrivileges()) {
                return false;
            }
            System.load(path);
            return true;
        } catch (IOException | ReflectiveOperationException | RuntimeException | LinkageError e) {
            return false;
        }
    }

    private static boolean loadsSilently() throws ReflectiveOperationException {
        String version = System.getProperty("java.specification.version");
        if (version.startsWith("1.") || Integer.parseInt(version) < 24) {
            return true;
        }
        Object module = Class.class.getMethod("getModule").invoke(Prof.class);
        return (Boolean) module.getClass().getMethod("isNativeAccessEnabled").invoke(module);
    }

    /** Whether the JVM is setuid or the like, and so must not trust its environment. */
    private static boolean hasRaisedPrivileges() throws IOException {
        final long atSecure = 23;
        LongBuffer vector = ByteBuffer.wrap(Files.readAllBytes(Paths.get("/proc/self/auxv")))
                .order(ByteOrder.nativeOrder()).asLongBuffer();
        for (int i = 0; i + 1 < vector.limit(); i += 2) {
            if (vector.get(i) == atSecure) {
                return vector.get(i + 1) != 0;
            }
        }
        return true;
    }

    private static Method findMethod(Class<?> type, String name) {
        try {
            return type.getMethod(name);
        } catch (NoSuchMethodException | SecurityException absent) {
            return null;
        }
    }

    private static boolean mayBeOnVirtualThread() {
        try {
            return IS_VIRTUAL != null && (Boolean) IS_VIRTUAL.invoke(Thread.currentThread());
        } catch (ReflectiveOperationException unknown) {
            return true;
        }
    }

    private static native void probe();

    private static native void sendPaused(boolean isPaused);

    private static native void sendMark(String name);

    private static native long sendTaskBegin(String name);

    private static native void sendTaskEnd(long handle);
}
