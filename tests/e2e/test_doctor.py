"""What -doctor says is what a collection then finds."""

import os
import re
import shutil

from harness.attaching import private_installation
from harness.checks import run_under, set_ulimit
from harness.jdks import system_jdk
from harness.needs import perf_event_paranoid, require_perf_event, require_root, require_tool
from harness.software import refusing


def examine(prof, **options):
    """Maps each topic to its verdict and its text."""
    before = set(prof.cwd.iterdir())
    doctor = prof.run("-doctor", **options)
    assert doctor.stderr == "" and set(prof.cwd.iterdir()) == before
    found = re.findall(r"^(\S.*?) +(yes|limited|no) +(.*\n(?: +fix: .*\n)?)", doctor.stdout, re.M)
    assert all(("fix: " in text) == (verdict != "yes") for _, verdict, text in found), doctor
    return {topic: (verdict, text) for topic, verdict, text in found}


def test_root(prof):
    require_root()
    require_perf_event()
    findings = examine(prof, env={"PATH": system_jdk().home / "bin"})
    for topic in ("Sampling", "Whole system", "Own processes", "Other users", "Libraries",
                  "Java agent", "JDK"):
        assert findings[topic][0] == "yes", findings
    assert f"perf_event_paranoid is {perf_event_paranoid()}" in findings["Sampling"][1]
    assert str(system_jdk().java) in findings["JDK"][1]


def test_an_ordinary_user(user_prof):
    findings = examine(user_prof)
    assert findings["Sampling"][0] == "yes"
    assert findings["Other users"][0] == "no" and "sudo" in findings["Other users"][1]
    for topic, level in [("Kernel frames", 1), ("Whole system", 0)]:
        verdict, text = findings[topic]
        assert (verdict == "no") == (perf_event_paranoid() > level)
        assert verdict != "no" or f"sysctl kernel.perf_event_paranoid={level}" in text
    per_cpu = user_prof.collect(["true"], knobs={"per-cpu": "true"}, status=None)
    assert (per_cpu.process.status == 0) == (findings["Whole system"][0] == "yes")


def test_low_limits(user_prof):
    set_ulimit(user_prof, "-l 64 -n 256")
    findings = examine(user_prof)
    assert findings["Open files"][0] == "limited"
    assert f"about {256 // os.cpu_count()} threads: ulimit -Hn is 256" in findings["Open files"][1]
    if perf_event_paranoid() >= 0:  # below that, the kernel locks any amount
        assert findings["Locked memory"][0] != "yes"
        assert "ulimit -l is 64" in findings["Locked memory"][1]


def test_perf_event_is_refused(prof):
    run_under(prof, require_tool("strace"), "-o", "/dev/null", "-e",
              "inject=perf_event_open:error=EPERM")
    findings = examine(prof)
    assert findings["Sampling"][0] == "limited"
    assert re.match("by signals or ptrace.* refused", findings["Sampling"][1])
    assert findings["Whole system"][0] == "no"
    assert "Kernel frames" not in findings


def test_a_seccomp_filter(prof, workloads):
    run_under(prof, *refusing(workloads, "process_vm_readv"))
    assert " a seccomp filter" in examine(prof)["Surroundings"][1]


def test_no_jdk_and_a_broken_installation(prof):
    prof.path = private_installation(prof)
    agent = prof.path.parents[1] / "lib/libprofagent.so"
    shutil.copy(require_tool("true"), agent)
    findings = examine(prof, env={"PATH": prof.cwd})
    assert findings["JDK"][0] == findings["Java agent"][0] == "no"
    assert "not an agent library" in findings["Java agent"][1]
    agent.unlink()
    assert "No such file" in examine(prof)["Java agent"][1]
