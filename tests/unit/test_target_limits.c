/* Nothing that a target says makes the collector grow past its limits, or read another process. */
#include <fcntl.h>
#include <sys/mman.h>

#include "collector/software/member.h"
#include "common/cleanup.h"
#include "tests/unit/snapshot.h"
#include "tests/unit/unit.h"

#define STACK_ADDRESS UINT64_C(0x7ffc00000000)

enum {
    NO_PID = 1 << 23,
    CODE_ADDRESS = 0x10000,
    CODE_SIZE = 0x1000,
};

static struct rig rig;
static struct process *process;

static int create_process(UNUSED void **state)
{
    rig_init(&rig);
    process = process_create(&rig.commons, getpid(), 0);
    return 0;
}

static int destroy_process(UNUSED void **state)
{
    process_destroy(process);
    request_queue_deinit(&rig.commons.requests);
    rig_deinit(&rig);
    return 0;
}

static char *long_name(size_t length)
{
    return memset(alloc_zeroed(length + 1, 1), 'x', length);
}

static bool add_jit_code(uint64_t address, const char *spelling)
{
    struct jit_map *map = &process->jit->listed;
    jit_map_add(map, &(struct jit_report){address, CODE_SIZE,
                                          .spelling = cursor_over(spelling, strlen(spelling))});
    return jit_map_find(map, address, 0);
}

/* Every byte is the opcode of a call, so every address can be returned to. */
static ssize_t read_calls(UNUSED void *context, const struct memory_range *ranges, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; total += ranges[i++].size)
        memset(ranges[i].bytes, 0xe8, ranges[i].size);
    return (ssize_t)total;
}

TEST(a_stack_beyond_the_depth_keeps_its_leaf_frames_under_a_marked_root)
{
    process->memory.source = read_calls;
    assert_true(add_jit_code(CODE_ADDRESS, "JS:*recurse"));
    size_t count = 2 * (size_t)(MAX_STACK_DEPTH + 100);
    AUTO_FREE uint64_t *words = alloc_zeroed(count, sizeof(*words));
    for (size_t i = 0; i < count; i += 2) {
        words[i] = STACK_ADDRESS + (i + 2) * sizeof(*words);
        words[i + 1] = CODE_ADDRESS + 100;
    }
    struct raw_sample sample = {
        .stack = {STACK_ADDRESS, (uint8_t *)words, .size = count * sizeof(*words)}};
    register_set(&sample.registers, REGISTER_PC, words[1]);
    register_set(&sample.registers, REGISTER_SP, STACK_ADDRESS);
    register_set(&sample.registers, REGISTER_FP, STACK_ADDRESS);
    struct unwind_target target = {&process->space, &process->code_map, .jit = process->jit};
    assert_int_equal(unwinder_run(rig.unwinder, &target, &sample, &rig.stack),
                     SAMPLE_BIT(SAMPLE_TRUNCATED_DEPTH));
    assert_int_equal(rig.stack.frames.count, MAX_STACK_DEPTH + 1);
    assert_string_equal(rig.stack.frames.items[0].name->name, "recurse");
    assert_ptr_equal(rig.stack.frames.items[MAX_STACK_DEPTH].name, rig.commons.names.truncated);
}

TEST(long_names_are_cut_or_refused)
{
    AUTO_FREE char *name = long_name(1 << 20);
    assert_true(add_jit_code(CODE_ADDRESS, name));
    struct jit_code *code = jit_map_find(&process->jit->listed, CODE_ADDRESS, 0)->value;
    assert_int_equal(strlen(jit_code_name(code)->name), 4096);

    struct request request;
    request_queue_add_record(&rig.commons.requests, 1,
                             &(struct agent_record_header){.type = AGENT_THREAD_NAME},
                             cursor_over(name, strlen(name) + 1));
    assert_true(request_queue_take(&rig.commons.requests, 0, &request));
    assert_int_equal(strlen(request.name), 4096);
    free(request.name);

    name[1025] = '\0';
    assert_false(code_map_add_stub(&process->code_map, CODE_ADDRESS, CODE_SIZE, name));
    assert_true(code_map_add_stub(&process->code_map, CODE_ADDRESS, CODE_SIZE, name + 1));
}

TEST(a_full_code_map_takes_no_more)
{
    process->jit->listed.bytes = (256 << 20) - sizeof(struct jit_code) - 16;
    assert_true(add_jit_code(CODE_ADDRESS, "last"));
    assert_false(add_jit_code(CODE_ADDRESS + CODE_SIZE, "beyond"));

    static const uint8_t address_and_size[] = {100, 10};
    struct cursor body = cursor_over(address_and_size, sizeof(address_and_size));
    process->code_map.method_bytes = 512 << 20;
    assert_true(code_map_add_method(&process->code_map, body, 0));
    assert_false(code_map_add_method(&process->code_map, body, 0));
}

TEST(a_task_beyond_the_depth_is_left_out)
{
    struct thread *thread = process_thread(process, getpid(), 0);
    thread_begin_task(thread, 1023, "last", 0, NULL);
    thread_begin_task(thread, 1024, "beyond", 0, NULL);
    assert_string_equal(thread_task(thread), "last");
}

static void send_record(struct sample_memory *shared, enum sample_record_type type, pid_t tid)
{
    uint64_t stamp = atomic_fetch_add(&shared->cursor, sizeof(struct sample_record));
    *(struct sample_record *)(shared->halves[stamp / SAMPLE_ROUND % 2] + stamp % SAMPLE_ROUND) =
        (struct sample_record){stamp, sizeof(struct sample_record), type, .tid = tid};
}

TEST(samples_of_threads_beyond_the_limit_count_as_lost)
{
    AUTO_CLOSE int fd = memfd_create("samples", MFD_ALLOW_SEALING);
    uint32_t version_and_pid[] = {SAMPLE_WIRE_VERSION, NO_PID};
    assert_true(ftruncate(fd, sizeof(struct sample_memory)) == 0 &&
                write(fd, version_and_pid, sizeof(version_and_pid)) > 0 &&
                fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    struct family family = {0};
    struct member *member = member_create(&family, NO_PID, &(struct process_stat){0});
    member->link = sample_link_create(fd);
    struct sample_memory *shared = member->link->shared;
    shared->cursor = SAMPLE_ROUND;
    for (pid_t tid = 1; tid <= SAMPLE_MAX_THREADS + 10; tid++)
        send_record(shared, SAMPLE_THREAD_BEGIN, tid);
    send_record(shared, SAMPLE_CPU_TIME, SAMPLE_MAX_THREADS + 1);
    send_record(shared, SAMPLE_THREAD_END, 1);
    member_take_records(member);
    assert_int_equal(member->threads.by_tid.count, SAMPLE_MAX_THREADS - 1);
    assert_int_equal(family.lost, 1);
    member_destroy(member);
    event_queue_deinit(&family.queue);
}

TEST(memory_is_not_read_through_a_thread_of_another_process)
{
    struct thread *first = process_thread(process, getpid(), 0);
    process_thread(process, getppid(), 0);
    process_end_thread(process, first, 1);
    assert_int_equal(process->memory.pid, getpid());
}

TEST(a_vdso_of_any_claimed_size_is_our_own)
{
    process_map(process, &(struct mapping_event){CODE_ADDRESS, STACK_ADDRESS, .path = VDSO_PATH});
    assert_true(address_space_find(&process->space, CODE_ADDRESS)->usable);
}

#define PROCESS_TEST(name) cmocka_unit_test_setup_teardown(name, create_process, destroy_process)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROCESS_TEST(a_stack_beyond_the_depth_keeps_its_leaf_frames_under_a_marked_root),
        PROCESS_TEST(long_names_are_cut_or_refused),
        PROCESS_TEST(a_full_code_map_takes_no_more),
        PROCESS_TEST(a_task_beyond_the_depth_is_left_out),
        cmocka_unit_test(samples_of_threads_beyond_the_limit_count_as_lost),
        PROCESS_TEST(memory_is_not_read_through_a_thread_of_another_process),
        PROCESS_TEST(a_vdso_of_any_claimed_size_is_our_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
