"""The figures of `prof -monitor -format csv`, against the kernel's counters and known loads."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

import pytest

from harness.monitoring import own_disk, parse_rows
from harness.needs import require, require_root, require_tool
from harness.process import Process, children_of, run, wait_until
from harness.runtimes import remove_cgroup

MEGABYTE = 1 << 20
TOLERANCE = 0.05
BURN = "import time\nwhile time.process_time() < 0.4: pass\n"
BURN_AND_STAY = BURN + "print(time.process_time(), flush=True)\ntime.sleep(1000)"


def kernel_counters():
    counters = {"seconds": time.monotonic()}
    for name, *ticks in map(str.split, Path("/proc/stat").read_text().splitlines()):
        if name.startswith("cpu"):
            user, nice, system, idle, io_wait, irq, soft_irq, steal = map(int, ticks[:8])
            counters[f"{name} busy"] = 100 * (user + nice + system + irq + soft_irq)
            counters[f"{name} all"] = counters[f"{name} busy"] / 100 + idle + io_wait + steal
    for disk in Path("/sys/block").iterdir():
        with contextlib.suppress(OSError):
            counters[disk.name] = 512 * int((disk / "stat").read_text().split()[6])
    counters["lo"] = int(Path("/sys/class/net/lo/statistics/rx_bytes").read_text())
    return counters


def load_loopback(megabytes):
    with socket.create_server(("127.0.0.1", 0)) as server, \
            socket.create_connection(server.getsockname()) as sender, \
            server.accept()[0] as receiver:
        for _ in range(megabytes * 32):
            sender.sendall(bytes(MEGABYTE // 32))
            receiver.recv(MEGABYTE // 32, socket.MSG_WAITALL)


def test_rates_agree_with_the_kernel_and_with_the_load(prof, tmp_path):
    """One interval is stretched over the load. Each of its ends lies between two looks of ours."""
    with own_disk(tmp_path, 16) as device, open(device, "wb", buffering=0) as disk:
        before_start = kernel_counters()
        monitor = prof.start("-monitor", "-format", "csv", "-interval", 60000, "-duration", 3)
        monitor.wait_for("Time,Metric,Value,Unit")
        monitor.send_signal(signal.SIGSTOP)
        after_start = kernel_counters()
        run([sys.executable, "-c", BURN])
        load_loopback(64)
        disk.write(bytes(16 * MEGABYTE))
        os.fsync(disk.fileno())
        time.sleep(max(after_start["seconds"] + 3 - time.monotonic(), 0))
        before_end = kernel_counters()
        monitor.send_signal(signal.SIGCONT)
        monitor.wait_for("cpu.use")
        after_end = kernel_counters()
    [figures] = parse_rows(monitor.wait().stdout).values()

    def least(name):
        return before_end[name] - after_start[name]

    def most(name):
        return after_end[name] - before_start[name]

    loop = Path(device).name
    assert least(loop) == 16 * MEGABYTE and least("lo") >= 64 * MEGABYTE
    core = f"cpu{min(os.sched_getaffinity(0))}"
    for metric, counter, per in [("cpu.use", "cpu busy", "cpu all"),
                                 (f"cpu.use:{core}", f"{core} busy", f"{core} all"),
                                 (f"disk.write:{loop}", loop, "seconds"),
                                 ("net.receive:lo", "lo", "seconds"),
                                 ("net.send:lo", "lo", "seconds")]:
        low, high = least(counter) / most(per), most(counter) / least(per)
        assert (1 - TOLERANCE) * low <= figures[metric] <= (1 + TOLERANCE) * high, metric
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert figures["memory.used"] + figures["memory.available"] == pytest.approx(total, TOLERANCE)


def cpu_seconds_of(monitor, is_wanted):
    """All that the monitor reports, once it has caught up, under the names that are wanted."""
    def caught_up():
        samples = parse_rows(monitor.stdout)
        return sum(time > now for time in samples) >= 2 and samples
    now = time.time()
    samples = wait_until(caught_up, "more rows")
    times = list(samples)
    return sum(value / 100 * (end - start) for start, end in zip(times, times[1:])
               for name, value in samples[end].items() if is_wanted(name)), samples[times[-2]]


def test_a_process_is_charged_what_it_used_under_its_own_name(prof, tmp_path):
    """In a pid namespace, where no other test's process can push it out of the top."""
    require_root()
    program = tmp_path / '=a,"b\n'
    program.symlink_to(sys.executable)
    with Process([require_tool("unshare"), "--pid", "--fork", "--mount-proc", prof.path,
                  "-monitor", "-format", "csv", "-interval", 200]) as monitor:
        monitor.wait_for("cpu.use")
        with Process(["nsenter", "--pid", "--target", *children_of(monitor.pid), program, "-c",
                      BURN_AND_STAY]) as burner:
            used = float(burner.wait_for(r".+\n")[0])
            seconds, last = cpu_seconds_of(
                monitor, lambda name: name.startswith("process.cpu:") and name.endswith(" (2)"))
    assert seconds == pytest.approx(used, TOLERANCE)
    assert last['process.memory:=a,"b\\u000a (2)'] > MEGABYTE


@pytest.fixture
def container_group():
    """The id and the cgroup of a container, as a runtime would make them."""
    require_root()
    name = secrets.token_hex(32)
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if "cpuacct" in controllers or not controllers:
            group = Path(f"/sys/fs/cgroup/{controllers}/{path}/{name}")
            break
    require(os.access(group.parent, os.W_OK), f"{group.parent} is read-only")
    group.mkdir()
    yield name, group
    remove_cgroup(group)


def test_a_container_is_charged_for_processes_that_have_ended(prof, container_group):
    name, group = container_group
    script = ('echo $$ >"$1/cgroup.procs"; echo in; until [ -e go ]; do sleep 0.2; done; '
              '"$2" -c "$3"; echo done; exec sleep 1000')
    metric = f"container.cpu:{name[:12]}"
    with Process(["sh", "-c", script, "-", group, sys.executable, BURN], cwd=prof.cwd) as shell:
        shell.wait_for("in")
        monitor = prof.start("-monitor", "-format", "csv", "-interval", 200)
        monitor.wait_for(metric)
        (prof.cwd / "go").touch()
        shell.wait_for("done")
        seconds, _ = cpu_seconds_of(monitor, metric.__eq__)
    assert 0.4 * (1 - TOLERANCE) < seconds < 0.5


def gpu_figures(prof, **options):
    rows = prof.run("-monitor", "-format", "csv", "-duration", 0.05, **options).stdout
    [figures] = parse_rows(rows).values()
    return {name: value for name, value in figures.items() if name.startswith("gpu.")}


@pytest.mark.parametrize("flags, expected", [
    ((), {"gpu.use:nvidia0": 42, "gpu.memory:nvidia0": 2000, "gpu.memory:nvidia1": 2001,
          "gpu.frequency:nvidia0": 1400e6, "gpu.frequency:nvidia1": 1401e6}),
    (("-DOLD_DRIVER",), {"gpu.use:nvidia0": 42, "gpu.memory:nvidia0": 3000,
                         "gpu.memory:nvidia1": 3001}),
    (("-DNO_DRIVER",), {}),
], ids=["new", "old", "none"])
def test_nvml_is_read_where_it_answers(prof, workloads, flags, expected):
    library = workloads.program("fake_nvml.c", "-shared", "-fPIC", *flags,
                                output="libnvidia-ml.so.1")
    figures = gpu_figures(prof, env={"LD_LIBRARY_PATH": library.parent})
    assert {name: value for name, value in figures.items() if ":nvidia" in name} == expected


def test_a_real_nvidia_gpu_agrees_with_nvidia_smi(prof):
    if not Path("/dev/nvidiactl").exists() or not shutil.which("nvidia-smi"):
        pytest.skip("this machine has no NVIDIA GPU")
    query = ["nvidia-smi", "--query-gpu=index,memory.used,memory.total",
             "--format=csv,noheader,nounits"]
    figures = gpu_figures(prof)
    for line in run(query).stdout.splitlines():
        index, used, total = map(int, line.split(","))
        assert figures[f"gpu.memory:nvidia{index}"] / MEGABYTE == pytest.approx(
            used, abs=TOLERANCE * total)
    assert figures["gpu.frequency"] > 0


def test_a_real_drm_gpu_has_a_reading(prof):
    cards = [driver.parents[1].name for driver in Path("/sys/class/drm").glob("card?/device/driver")
             if driver.resolve().name in ("amdgpu", "i915", "xe")]
    if not cards:
        pytest.skip("this machine has no AMD or Intel GPU")
    figures = gpu_figures(prof)
    assert all(0 <= figures[f"gpu.use:{card}"] <= 100 for card in cards), figures
