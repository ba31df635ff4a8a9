"""Files at and past the limits of -import, and small ones that stand for a great deal."""

import gzip
import zlib

import pytest

from harness import crafted
from harness.crafted import Jfr, field, jfr_string, varints
from harness.process import run

MAX_DEPTH = 1 << 17
MAX_NAME = (1 << 16) - 1
LONG_NAME = b"x" * 60_000

# Without its limit, each refused file would take more than one of these.
MEGABYTES = 512
CPU_SECONDS = 20

WORK = "far more work to read than any real profile"
MEMORY = "MB, far more than any real profile"


def confined_import(prof, content, status):
    (prof.cwd / "input").write_bytes(content)
    script = f'ulimit -d {MEGABYTES << 10} && ulimit -t {CPU_SECONDS} && exec "$@"'
    return run(["sh", "-c", script, "sh", prof.path, "-import", "input", "-r", "result",
                "-no-summary"], cwd=prof.cwd, status=status).stderr


def refusal(prof, content):
    message = confined_import(prof, content, 2)
    assert not (prof.cwd / "result").exists()
    return message


def imported_stacks(prof, content):
    message = confined_import(prof, content, 0)
    return list(prof.open(prof.cwd / "result").stacks().weights), message


def collapsed_stack(depth, name):
    return b";".join([name] * depth) + b" 1\n"


def pprof_stack(depth, name):
    return crafted.pprof(crafted.pprof_function(1, 3), crafted.pprof_location(1, 1),
                         crafted.pprof_sample([1] * depth), strings=[name])


def jfr_stack(depth, name):
    jfr = Jfr(Jfr.STACK_TYPES)
    return jfr.chunk(jfr.constants("java.lang.String", jfr_string(name)),
                     jfr.constants("Method", varints(0, 1, 0)),
                     jfr.constants("Stack", varints(depth) + varints(1, 0) * depth),
                     jfr.event("jdk.ExecutionSample", varints(1)))


each_format = pytest.mark.parametrize("stack", [collapsed_stack, pprof_stack, jfr_stack])


@each_format
def test_a_stack_one_frame_too_deep_is_refused(prof, stack):
    assert f"more than {MAX_DEPTH} frames" in refusal(prof, stack(MAX_DEPTH + 1, b"f"))
    assert imported_stacks(prof, stack(MAX_DEPTH, b"f"))[0] == [("f",) * MAX_DEPTH]


@each_format
def test_a_long_name_is_cut_with_a_warning(prof, stack):
    stacks, message = imported_stacks(prof, stack(1, b"x" * (1 << 20)))
    assert stacks == [("x" * MAX_NAME,)]
    assert f"names are cut to {MAX_NAME} bytes" in message


def test_a_long_name_is_read_once_for_all_its_frames(prof):
    lines = 10_000
    locations = b"".join(crafted.pprof_location(number, 1) for number in range(1, lines))
    confined_import(prof, crafted.pprof(
        crafted.pprof_function(1, 3), locations, crafted.pprof_sample(range(1, lines)),
        strings=[LONG_NAME]), 0)
    (prof.cwd / "result").rename(prof.cwd / "first")
    confined_import(prof, jfr_stack(lines, LONG_NAME), 0)


def test_too_many_sample_types_are_refused(prof):
    assert "more than 64 sample types" in refusal(prof, crafted.pprof(field(1, field(1, 1)) * 64))


def test_too_many_events_are_refused(prof):
    content = crafted.perf_data(crafted.PERF_EVENT * 4096, crafted.perf_sample(7))
    assert "more than 4096 events" in refusal(prof, content)


def gzip_bomb():
    packer = zlib.compressobj(wbits=31)
    start, megabyte = (packer.compress(b"a 1\n" * (1 << 18)) + packer.flush(zlib.Z_FULL_FLUSH)
                       for _ in range(2))
    return start + megabyte * 3000


def zstd_bomb():
    return crafted.perf_data(crafted.perf_compressed([(8, 128 << 10)] * 24_000))


def pprof_of_one_deep_stack_over_and_over():
    return crafted.pprof(crafted.pprof_function(1, 1), crafted.pprof_location(1, *[1] * 1000),
                         crafted.pprof_sample([1] * 5) * 1_000_000)


def pprof_of_deep_stacks_that_share_nothing():
    roots = range(2, 500)
    return crafted.pprof(
        crafted.pprof_function(1, 1), crafted.pprof_location(1, *[1] * 1000),
        *(field(4, field(1, root), field(4, field(1, 1), field(2, root))) +
          crafted.pprof_sample([1] * 130 + [root]) for root in roots))


def pprof_with_a_long_label_on_every_sample():
    sample = crafted.pprof_sample([], field(3, field(1, 3), field(2, 4)))
    return crafted.pprof(sample * 1_000_000, strings=[b"thread", LONG_NAME])


def pprof_with_a_long_comment_over_and_over():
    return crafted.pprof(field(13, varints(3) * 5_000_000), strings=[b"label." + LONG_NAME + b"="])


def pprof_of_empty_strings():
    return crafted.pprof(field(6) * 10_000_000)


def jfr_with_a_long_list_before_every_name():
    jfr = Jfr({"long": "", "java.lang.String": "", "Class": "list:long[] name:java.lang.String",
               "jdk.ObjectAllocationSample": "objectClass:*Class weight:long"})
    return jfr.chunk(jfr.constants("Class", varints(50_000) + bytes(50_000) + jfr_string(b"C")),
                     jfr.event("jdk.ObjectAllocationSample", varints(1, 1)) * 1_000_000)


def jfr_of_methods_that_share_a_long_name():
    jfr, numbers = Jfr(Jfr.STACK_TYPES), range(1, 10_000)
    return jfr.chunk(jfr.constants("java.lang.String", jfr_string(LONG_NAME)),
                     jfr.constants("Method", *(varints(0, 1, 0) for _ in numbers)),
                     jfr.constants("Stack", *(varints(1, number, 0) for number in numbers)),
                     *(jfr.event("jdk.ExecutionSample", varints(number)) for number in numbers))


def perf_data_that_forks_many_mappings_over_and_over():
    mappings = (crafted.perf_mapping(7, page << 12) for page in range(5000))
    return crafted.perf_data(*mappings, crafted.perf_fork(8, 7) * 200_000, crafted.perf_sample(7))


def perf_data_of_many_processes_with_many_mappings():
    mappings = (crafted.perf_mapping(7, page << 12) for page in range(3000))
    return crafted.perf_data(*mappings, *(crafted.perf_fork(pid, 7) for pid in range(8, 3000)))


@pytest.mark.parametrize("bomb, ratio", [(gzip_bomb, 256), (zstd_bomb, 4096)])
def test_a_bomb_is_refused_early(prof, bomb, ratio):
    assert f"unpacks to more than {ratio} times its size" in refusal(prof, bomb())


@pytest.mark.parametrize("make, cause", [
    (pprof_of_one_deep_stack_over_and_over, WORK),
    (pprof_of_deep_stacks_that_share_nothing, MEMORY),
    (pprof_with_a_long_label_on_every_sample, WORK),
    (pprof_with_a_long_comment_over_and_over, WORK),
    (pprof_of_empty_strings, MEMORY),
    (jfr_with_a_long_list_before_every_name, WORK),
    (jfr_of_methods_that_share_a_long_name, WORK),
    (perf_data_that_forks_many_mappings_over_and_over, WORK),
    (perf_data_of_many_processes_with_many_mappings, MEMORY),
], ids=lambda value: getattr(value, "__name__", ""))
def test_a_small_file_that_stands_for_too_much_is_refused(prof, make, cause):
    assert cause in refusal(prof, gzip.compress(make(), 6))


def test_the_mappings_of_processes_that_ended_take_no_room(prof):
    mappings = [crafted.perf_mapping(7, page << 12) for page in range(150)]
    children = [crafted.perf_fork(pid, 7) + crafted.perf_exit(pid, 7) for pid in range(8, 15_000)]
    path = prof.cwd / "server.data.gz"
    path.write_bytes(gzip.compress(crafted.perf_data(*mappings, *children, crafted.perf_sample(7))))
    prof.run("-import", path, "-r", "server")
    assert prof.open("server").json("summary")["quality"]["samples"]["value"] == 1
