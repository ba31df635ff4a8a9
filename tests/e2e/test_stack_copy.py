"""The agent ends the kernel's copies at the top of the main thread's stack, and harms nothing."""

from harness.jdks import find_jdk
from harness.needs import require_perf_event
from harness.process import run

# So far from all else that the stack has room under it.
APART = "-Wl,-Ttext-segment=0x200000000000"


def test_the_page_above_the_stack_is_kept_absent_unless_written(build, workloads, tmp_path):
    require_perf_event()
    jdk = find_jdk(25)
    done = run([workloads.program("stack_under_library.c", *jdk.include_flags, "-ldl"),
                jdk.home / "lib/server/libjvm.so",
                f"-agentpath:{build}/lib/libprofagent.so=result-dir={tmp_path}/r,sampling-mode=hw",
                workloads.library("stack_under_library.c", APART)])
    assert done.stdout == "read again: same\nwritten: kept\n", done
