"""Whether the collector's and the agent's memory stay flat while classes and threads come and go.

The run has three equal parts. The first is for warming up, and growth is from the second to the
third. A twin of the JVM does the same work without prof.
"""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import BUILD  # noqa: E402
from harness.jdks import find_jdk, system_jdk  # noqa: E402
from harness.process import Process, children_of, resident_kb  # noqa: E402
from harness.profiler import Prof  # noqa: E402
from harness.workloads import Workloads  # noqa: E402

JVM_FLAGS = ["-Xbatch", "-XX:+UseSerialGC", "-Xms16m", "-Xmx16m"]
# HotSpot makes a jmethodID for each method that it reports, and never frees them.
METHOD_ID_LIMIT_BYTES = 256  # for each class loader
JVM_NOISE_KB = 256


def tallies(process):
    """For each second's work: classes unloaded, all malloc's bytes, the agent's, and its calls."""
    return [[int(word) for word in line.split()]
            for line in re.findall(r"^([\d -]+)\n", process.stdout, re.MULTILINE)]


def is_done(process):
    assert process.status is None, process
    return process.stdout.endswith("done\n")


def shared_kb(maps):
    spans = re.findall(r"^(\w+)-(\w+) .*memfd:prof-", maps, re.MULTILINE)
    return sum(int(end, 16) - int(start, 16) for start, end in spans) / 1024


def watch(collector):
    """A reading from /proc for each second's work."""
    collector.wait_for(r"\d\n")
    [jvm] = [pid for pid in children_of(collector.pid)
             if Path(f"/proc/{pid}/comm").read_text() == "java\n"]
    readings = []
    while not is_done(collector):
        maps = Path(f"/proc/{jvm}/maps").read_text()
        reading = (resident_kb(collector.pid),
                   len(list(Path(f"/proc/{collector.pid}/fd").iterdir())),
                   shared_kb(maps), maps.count("\n"))
        readings += [reading] * (collector.stdout.count("\n") - len(readings))
        time.sleep(0.5)
    return readings


def thirds(values, pick):
    return [pick(values[part * len(values) // 3:(part + 1) * len(values) // 3])
            for part in range(3)]


def is_flat(what, levels, limit, classes):
    growth = levels[2] - levels[1]
    print(f"{what}: {levels[0]:,.0f}, {levels[1]:,.0f}, {levels[2]:,.0f}; grew by {growth:,.0f} "
          f"(limit {limit:,.0f}), or {growth / (classes / 3) * 1000:,.1f} for 1,000 classes")
    return growth <= limit


def judge(readings, profiled, twin, limit_kb):
    collector, descriptors, shared, mappings = zip(*readings)
    unloaded, all_bytes, agent_bytes, agent_calls = zip(*profiled)
    classes = unloaded[-1]
    assert agent_calls[-1] > classes > 0 and min(shared) > 0, "the agent was not seen at work"
    print(f"{classes:,} classes unloaded, and as many threads; the agent called malloc "
          f"{agent_calls[-1]:,} times. At the start, the middle and the end:")
    # What is in use only for a moment, such as a compiler's, does not count.
    with_prof, without = thirds(all_bytes, min), thirds([row[1] for row in twin], min)
    return all([
        is_flat("collector, peak kB", thirds(collector, max), limit_kb, classes),
        is_flat("collector, descriptors", thirds(descriptors, min), 0, classes),
        is_flat("agent, bytes from malloc", thirds(agent_bytes, min), 0, classes),
        is_flat("agent, kB of shared memory", thirds(shared, max), 0, classes),
        is_flat("JVM, mappings", thirds(mappings, min), 16, classes),
        is_flat("JVM, kB from malloc more than its twin",
                [(ours - theirs) / 1024 for ours, theirs in zip(with_prof, without)],
                JVM_NOISE_KB + METHOD_ID_LIMIT_BYTES * classes / 3 / 1024, classes),
    ])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=90)
    parser.add_argument("--rate", type=int, default=100, help="classes and threads a second")
    parser.add_argument("--limit-kb", type=int, default=2048,
                        help="for the collector, whose caches are still filling in a short run")
    parser.add_argument("--jdk", type=int)
    parser.add_argument("--analysis", default="hotspots")
    parser.add_argument("--sampling-mode", default="hw")
    arguments = parser.parse_args()
    jdk = find_jdk(arguments.jdk) if arguments.jdk else system_jdk()
    with tempfile.TemporaryDirectory() as folder, Prof(BUILD, Path(folder)) as prof:
        workloads = Workloads(Path(folder))
        tally = workloads.library("malloc_tally.c")
        java = workloads.java(jdk, "Turnover", tally, arguments.rate, arguments.seconds,
                              flags=JVM_FLAGS)
        knobs = {"sampling-interval": 1, "sampling-mode": arguments.sampling_mode}
        with Process(java, env={"LD_PRELOAD": tally}) as twin:
            collector = prof.start_collection(java, "-q", analysis=arguments.analysis, knobs=knobs,
                                              env={"LD_PRELOAD": tally}).process
            readings = watch(collector)
            twin.wait_for("done\n")
        return int(not judge(readings, tallies(collector), tallies(twin), arguments.limit_kb))


if __name__ == "__main__":
    sys.exit(main())
