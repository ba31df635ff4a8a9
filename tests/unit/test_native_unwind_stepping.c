/*
 * Single-steps a program and unwinds at every instruction. The truth is a shadow stack: the
 * registers as they were at each call and each signal.
 */
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "common/array.h"
#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/unit.h"

enum {
    LONGEST_CALL = 15,
    STACK_LIMIT = 64 << 10,
    FRAME_LIMIT = 32,
};

struct module {
    uint64_t start, end, load_bias;
    struct fixture fixture;
    void *bytes;
};

struct tracee {
    pid_t pid;
    int memory_fd;
    ARRAY(struct module) modules;
    ARRAY(struct registers) shadow; /* outermost first */
    size_t steps, signal_frames, vdso_steps;
};

static struct registers read_registers(pid_t pid)
{
    struct user_regs_struct r;
    assert_int_equal(ptrace(PTRACE_GETREGS, pid, NULL, &r), 0);
    return (struct registers){{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
                               r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip},
                              REGISTERS_ALL,
                              true};
}

static void add_module(struct tracee *tracee, char *line)
{
    char *rest, *path = strpbrk(line, "/[");
    struct module module = {.start = strtoull(line, &rest, 16), .fixture.fd = -1};
    module.end = strtoull(rest + 1, &rest, 16);
    if (!text_starts_with(rest, " r-x") || !path)
        return;
    if (text_equals(path, "[vdso]")) {
        struct error error = {0};
        size_t size = module.end - module.start;
        module.bytes = alloc_zeroed(1, size);
        assert_int_equal(pread(tracee->memory_fd, module.bytes, size, module.start), size);
        module.fixture.image = elf_image_create_in_memory(module.bytes, size, path, &error);
        module.fixture.unwind_table = unwind_table_create(module.fixture.image);
    } else if (path[0] == '/') {
        module.fixture = fixture_open(path);
    } else {
        return;
    }
    uint64_t vaddr;
    assert_true(
        elf_image_mapping_vaddr(module.fixture.image, strtoull(rest + 5, NULL, 16), &vaddr));
    module.load_bias = module.start - vaddr;
    array_push(&tracee->modules, module);
}

static int resume(pid_t pid, int request, long signal_number)
{
    int status;
    assert_int_equal(ptrace(request, pid, NULL, signal_number), 0);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_true(WIFSTOPPED(status));
    return WSTOPSIG(status);
}

static struct tracee start(const char *program)
{
    struct tracee tracee = {.pid = fork()};
    if (tracee.pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execl(program, program, NULL);
        _exit(1);
    }
    assert_int_equal(waitpid(tracee.pid, NULL, 0), tracee.pid);
    assert_int_equal(ptrace(PTRACE_SETOPTIONS, tracee.pid, NULL, (long)PTRACE_O_EXITKILL), 0);
    assert_int_equal(resume(tracee.pid, PTRACE_CONT, 0), SIGSTOP);

    AUTO_FREE char *memory_path = string_format("/proc/%d/mem", tracee.pid);
    tracee.memory_fd = open(memory_path, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *maps = file_read_text("/proc/%d/maps", tracee.pid);
    for (char *rest = maps; rest;)
        add_module(&tracee, strsep(&rest, "\n"));
    return tracee;
}

static void stop(struct tracee *tracee)
{
    kill(tracee->pid, SIGKILL);
    waitpid(tracee->pid, NULL, 0);
    close(tracee->memory_fd);
    array_for_each(module, &tracee->modules) {
        fixture_close(&module->fixture);
        free(module->bytes);
    }
    array_deinit(&tracee->modules);
    array_deinit(&tracee->shadow);
}

static enum unwind_step step(struct tracee *tracee, const struct stack_copy *stack,
                             struct registers *registers)
{
    uint64_t pc = registers->value[REGISTER_PC];
    array_for_each(module, &tracee->modules) {
        if (pc < module->start || pc >= module->end)
            continue;
        tracee->vdso_steps += module->bytes != NULL;
        return unwind_table_step(module->fixture.unwind_table, module->load_bias, stack, registers);
    }
    return UNWIND_NO_RULE;
}

static void check_stack(struct tracee *tracee, const struct stack_copy *stack, struct registers top)
{
    struct registers registers = top;
    for (size_t i = tracee->shadow.count; i-- > 0;) {
        const struct registers *truth = &tracee->shadow.items[i];
        enum unwind_step outcome = step(tracee, stack, &registers);
        if (outcome != UNWIND_STEPPED)
            fail_msg("outcome %d at pc %#lx", outcome, registers.value[REGISTER_PC]);
        assert_int_equal(registers.interrupted, truth->interrupted);
        tracee->signal_frames += truth->interrupted;
        for (int id = 0; id < REGISTER_COUNT; id++)
            if (register_is_known(truth, id) &&
                (!register_is_known(&registers, id) || registers.value[id] != truth->value[id]))
                fail_msg("register %d of frame %zu is wrong at pc %#lx", id, i,
                         top.value[REGISTER_PC]);
    }
    enum unwind_step outcome = UNWIND_STEPPED;
    for (int i = 0; i < FRAME_LIMIT && outcome == UNWIND_STEPPED; i++)
        outcome = step(tracee, stack, &registers);
    assert_int_equal(outcome, UNWIND_ROOT);
}

static void update_shadow(struct tracee *tracee, const struct stack_copy *stack,
                          struct registers before, struct registers now, bool is_signal)
{
    uint64_t sp = now.value[REGISTER_SP], top_word = 0;
    while (tracee->shadow.count &&
           tracee->shadow.items[tracee->shadow.count - 1].value[REGISTER_SP] <= sp)
        tracee->shadow.count--;
    stack_copy_read(stack, sp, &top_word);
    bool is_call = sp == before.value[REGISTER_SP] - sizeof(top_word) &&
                   top_word - before.value[REGISTER_PC] - 1 < LONGEST_CALL &&
                   top_word != now.value[REGISTER_PC];
    if (is_signal)
        array_push(&tracee->shadow, before);
    if (is_signal || is_call) {
        now.known = REGISTERS_CALLEE_SAVED;
        now.interrupted = false;
        register_set(&now, REGISTER_SP, sp + sizeof(top_word));
        register_set(&now, REGISTER_PC, top_word);
        array_push(&tracee->shadow, now);
    }
}

static struct tracee trace(const char *program)
{
    static uint8_t bytes[STACK_LIMIT];
    struct tracee tracee = start(program);
    struct registers before = read_registers(tracee.pid);
    for (int pending = 0, stop_signal;
         (stop_signal = resume(tracee.pid, PTRACE_SINGLESTEP, pending)) != SIGSTOP;
         tracee.steps++) {
        struct registers now = read_registers(tracee.pid);
        uint64_t sp = now.value[REGISTER_SP];
        ssize_t size = pread(tracee.memory_fd, bytes, sizeof(bytes), sp);
        assert_true(size > 0);
        struct stack_copy stack = {sp, bytes, .size = size};
        update_shadow(&tracee, &stack, before, now, pending != 0);
        check_stack(&tracee, &stack, now);
        pending = stop_signal == SIGTRAP ? 0 : stop_signal;
        before = now;
    }
    stop(&tracee);
    assert_true(tracee.steps > 50);
    assert_true(tracee.signal_frames > 20);
    return tracee;
}

TEST(lazy_binding_the_vdso_and_signals)
{
    fixture_run("cc -O2 -Wl,-z,lazy $FIXTURES/frames.c -o lazy");
    assert_true(trace("./lazy").vdso_steps > 0);
}

TEST(frame_pointers_at_a_fixed_address)
{
    fixture_run("cc -O0 -no-pie -Wl,-z,now $FIXTURES/frames.c -o plain");
    trace("./plain");
}

TEST(a_static_executable_has_no_search_table)
{
    fixture_run("cc -O2 -static -s -Wl,--no-eh-frame-hdr $FIXTURES/frames.c -o static");
    trace("./static");
}

#define ONLY_DEBUG_FRAME "cc -O2 -g -gz -fno-asynchronous-unwind-tables -Wl,-z,now"

TEST(only_debug_frame)
{
    fixture_run(ONLY_DEBUG_FRAME " $FIXTURES/frames.c -o debug_frame;"
                                 "readelf -S debug_frame | grep -q '[.]debug_frame'");
    trace("./debug_frame");
}

TEST(debug_frame_in_a_separate_file)
{
    fixture_run(ONLY_DEBUG_FRAME " $FIXTURES/frames.c -o split;"
                                 "objcopy --only-keep-debug split split.debug;"
                                 "objcopy --strip-all --add-gnu-debuglink=split.debug split");
    trace("./split");
}

TEST(no_section_headers)
{
    fixture_run("cc -O2 -Wl,-z,now $FIXTURES/frames.c -o headless");
    CLEANUP(buffer_deinit) struct buffer file = {0};
    fixture_read("headless", &file);
    Elf64_Ehdr *header = (Elf64_Ehdr *)file.data;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    fixture_write("headless", file.data, file.size);
    trace("./headless");
}

TEST(a_plt_without_rules)
{
    fixture_run("cc -O2 -Wl,-z,now,--no-ld-generated-unwind-info $FIXTURES/frames.c -o bare_plt");
    trace("./bare_plt");
}

TEST(clang_and_lld)
{
    fixture_require("clang");
    fixture_require("ld.lld");
    fixture_run("clang -O2 -fuse-ld=lld -Wl,-z,now $FIXTURES/frames.c -o packed");
    trace("./packed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lazy_binding_the_vdso_and_signals),
        cmocka_unit_test(frame_pointers_at_a_fixed_address),
        cmocka_unit_test(a_static_executable_has_no_search_table),
        cmocka_unit_test(only_debug_frame),
        cmocka_unit_test(debug_frame_in_a_separate_file),
        cmocka_unit_test(no_section_headers),
        cmocka_unit_test(a_plt_without_rules),
        cmocka_unit_test(clang_and_lld),
    };
    return cmocka_run_group_tests(tests, fixture_folder_create, fixture_folder_remove);
}
