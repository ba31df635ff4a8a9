import java.io.PrintStream;
import java.nio.file.Paths;
import java.util.ArrayDeque;
import java.util.Deque;

import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedFrame;
import jdk.jfr.consumer.RecordedThread;
import jdk.jfr.consumer.RecordingFile;

/**
 * ReadRecording FILE...: a line for each event with a stack, as the JDK's consumer API reads it: the
 * file, type, thread, amount, whether truncated, and the frames from the root as `class|method|line|type`.
 */
public final class ReadRecording {
    private static long amount(RecordedEvent event) {
        for (String field : new String[] {"weight", "tlabSize", "allocationSize", "bytesWritten"}) {
            if (event.hasField(field)) {
                return event.getLong(field);
            }
        }
        return event.getDuration().toNanos();
    }

    public static void main(String[] args) throws Exception {
        PrintStream out = new PrintStream(System.out, false, "UTF-8");
        for (String file : args) {
            for (RecordedEvent event : RecordingFile.readAllEvents(Paths.get(file))) {
                if (event.getStackTrace() == null) {
                    continue;
                }
                Deque<String> frames = new ArrayDeque<>();
                for (RecordedFrame frame : event.getStackTrace().getFrames()) {
                    frames.push(frame.getMethod().getType().getName() + "|" + frame.getMethod().getName()
                            + "|" + frame.getLineNumber() + "|" + frame.getType());
                }
                RecordedThread thread =
                        event.getThread(event.hasField("sampledThread") ? "sampledThread" : "eventThread");
                out.println(String.join("\t", file, event.getEventType().getName(),
                        thread == null ? "" : thread.getJavaName(), Long.toString(amount(event)),
                        Boolean.toString(event.getStackTrace().isTruncated()), String.join("\t", frames)));
            }
        }
        out.flush();
    }
}
