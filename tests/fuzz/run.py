"""Runs libFuzzer programs in turn, each for some seconds of CPU time, and prints what each did."""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
LIMITS = ["-timeout=30", "-rss_limit_mb=2048", "-malloc_limit_mb=1024"]
POLL_SECONDS = 0.5


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def run_for(command, seconds, log):
    """libFuzzer's own limit counts wall time, which says little on a busy machine."""
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=memory) as scratch, log.open("w") as output:
        environment = {"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ, "TMPDIR": scratch}
        process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL,
                                   stdout=output, stderr=output)
        used = 0
        try:
            while process.poll() is None and (used := cpu_seconds(process.pid)) < seconds:
                time.sleep(POLL_SECONDS)
        except KeyboardInterrupt:
            pass
        process.send_signal(signal.SIGUSR1)  # ends it after the present input
        return process.wait(), used


def fuzz(program, seconds, flags):
    name = program.name.removeprefix("fuzz_")
    work = program.parents[2]
    corpus, findings, log = work / "corpus" / name, work / "findings", work / f"{name}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    findings.mkdir(exist_ok=True)
    command = [program, corpus, HERE / "corpus" / name, *LIMITS, "-print_final_stats=1",
               f"-artifact_prefix={findings}/{name}-"]
    if (dictionary := HERE / f"{name}.dict").exists():
        command.append(f"-dict={dictionary}")

    status, used = run_for([*command, *flags], seconds, log)
    text = log.read_text(errors="replace")
    if status != 0:
        print(re.split(r"^#\d+\t.*\n", text, flags=re.MULTILINE)[-1])
    executions = ["?", *re.findall(r"number_of_executed_units: (\d+)", text)][-1]
    edges = ["?", *re.findall(r" cov: (\d+)", text)][-1]
    print(f"{name}: {used:.0f} s of CPU, {executions} executions, {edges} edges, "
          f"{'FAILED; see ' + str(log) if status else 'no finding'}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("words", nargs="+", help="the programs, then -- and flags for libFuzzer")
    arguments = parser.parse_args()
    flags = [word for word in arguments.words if word.startswith("-")]
    programs = [Path(word) for word in arguments.words if word not in flags]
    return 0 if all([fuzz(program, arguments.seconds, flags) for program in programs]) else 1


if __name__ == "__main__":
    sys.exit(main())
