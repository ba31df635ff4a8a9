import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Under mpirun, rank 2 has work and the others have none. */
public class UnevenRanks {
    static volatile long sink;

    static void refineMesh(ThreadMXBean clock) {
        long end = clock.getCurrentThreadCpuTime() + 500_000_000L;
        while (clock.getCurrentThreadCpuTime() < end) {
            for (int i = 0; i < 100_000; i++) {
                sink = sink * 3 + 1;
            }
        }
    }

    public static void main(String[] arguments) {
        if ("2".equals(System.getenv("OMPI_COMM_WORLD_RANK"))
                || "2".equals(System.getenv("PMI_RANK"))) {
            refineMesh(ManagementFactory.getThreadMXBean());
        }
    }
}
