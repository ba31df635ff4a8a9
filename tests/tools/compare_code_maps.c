/*
 * Usage: compare_code_maps AGENT JAVA ARGUMENT...
 *
 * Runs a JVM with the agent until it goes idle, which lets its last events arrive, and freezes it.
 * Then resolves addresses in every live method twice: from the agent's records, and from the code
 * heap. Prints the first difference in a method, and a line of counts. Exits with 1 if there is a
 * difference, and with 2 if it could not compare.
 */
#include <signal.h>
#include <sys/wait.h>

#include "collector/launch/child.h"
#include "collector/launch/java_command.h"
#include "collector/process/process_jvm.h"
#include "collector/procfs.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

#define IDLE_NS (500 * NS_PER_MS)
#define PATIENCE_NS (150 * NS_PER_S)

enum {
    POLL_US = 5000,
    ADDRESSES_PER_METHOD = 64,
    MAX_PRINTED = 20,
    EXIT_TROUBLE = 2
};

struct comparison {
    struct process *process;
    struct frame_list reported, read;
    const struct range *last_printed;
    uint64_t lost_records, methods, intrinsics, addresses, inlined_frames, lines, differences,
        printed;
};

static void ignore_record(UNUSED void *context, UNUSED const struct agent_record_header *header,
                          UNUSED struct cursor body)
{
}

static void drain(struct comparison *comparison)
{
    struct process *process = comparison->process;
    if (!process->agent.link)
        process->agent.link =
            agent_link_connect(process->subject.pid, process->commons->agent_token);
    if (process->agent.link)
        comparison->lost_records +=
            agent_link_drain(process->agent.link, &process->code_map, ignore_record, NULL);
}

static bool wait_until_idle(struct comparison *comparison, const struct child *child,
                            struct error *error)
{
    uint64_t start_ns = monotonic_ns(), active_ns = start_ns, used_ns = 0;
    while (!comparison->process->agent.link || monotonic_ns() - active_ns < IDLE_NS) {
        usleep(POLL_US);
        drain(comparison);
        struct process_stat stat;
        if (child_has_ended(child) || !procfs_read_stat(child->pid, &stat))
            return error_set(error, "the JVM ended; it must wait once it has warmed up");
        if (monotonic_ns() - start_ns > PATIENCE_NS)
            return error_set(error, comparison->process->agent.link ? "the JVM never went idle"
                                                                    : "the agent did not answer");
        if (stat.user_ns + stat.kernel_ns != used_ns)
            active_ns = monotonic_ns();
        used_ns = stat.user_ns + stat.kernel_ns;
    }
    return true;
}

static bool freeze_and_read(struct comparison *comparison, struct error *error)
{
    struct process *process = comparison->process;
    siginfo_t stop;
    if (kill(process->subject.pid, SIGSTOP) < 0 ||
        waitid(P_PID, process->subject.pid, &stop, WSTOPPED | WEXITED | WNOWAIT) < 0)
        return error_system(error, "stop the JVM");
    drain(comparison);
    process_read_procfs(process);
    process_jvm_start_reader(process);
    return process->jvm.reader ||
           error_set(error, "read the JVM: %s", process->jvm.problem ?: "it has no code cache");
}

static bool is_handle_intrinsic(const struct code_name *name)
{
    return text_starts_with(name->name, "java.lang.invoke.MethodHandle.linkTo") ||
           text_equals(name->name, "java.lang.invoke.MethodHandle.invokeBasic");
}

/*
 * The JVM makes a linkToStatic and its kin for each signature, but gives them all one jmethodID, so
 * JVMTI calls each by the name of the first. Their own constant pools name no source file.
 */
static bool names_agree(const struct code_name *reported, const struct code_name *read)
{
    if (is_handle_intrinsic(reported) && is_handle_intrinsic(read))
        return !read->file[0] || text_equals(reported->file, read->file);
    return text_equals(reported->full_name, read->full_name) &&
           text_equals(reported->file, read->file);
}

/* All but the tier, which JVMTI does not tell. */
static bool frames_agree(const struct frame_list *left, const struct frame_list *right)
{
    if (left->frames.count != right->frames.count)
        return false;
    for (size_t i = 0; i < left->frames.count; i++) {
        const struct frame *a = &left->frames.items[i], *b = &right->frames.items[i];
        if (!names_agree(a->name, b->name) || a->inlined != b->inlined ||
            a->bytecode != b->bytecode || a->line != b->line)
            return false;
    }
    return true;
}

static void print_frames(const char *source, const struct frame_list *list)
{
    array_for_each(frame, &list->frames)
        printf("  %s: %s @%d %s:%u%s\n", source, frame->name->full_name, (int)frame->bytecode - 1,
               frame->name->file, frame->line, frame->inlined ? " inlined" : "");
}

/* False if the method has been unloaded. */
static bool compare_address(struct comparison *comparison, const struct range *method,
                            uint64_t offset)
{
    struct process *process = comparison->process;
    comparison->reported.frames.count = comparison->read.frames.count = 0;
    if (!code_map_resolve(&process->code_map, method->start + offset, monotonic_ns(),
                          &comparison->reported))
        return false;
    hotspot_resolve(process->jvm.reader, method->start + offset, &comparison->read);
    comparison->addresses++;
    array_for_each(frame, &comparison->reported.frames) {
        comparison->inlined_frames += frame->inlined;
        comparison->lines += frame->line != 0;
    }
    if (frames_agree(&comparison->reported, &comparison->read))
        return true;
    comparison->differences++;
    if (method != comparison->last_printed && comparison->printed++ < MAX_PRINTED) {
        comparison->last_printed = method;
        printf("0x%lx + %lu, of %lu bytes\n", method->start, offset, method->end - method->start);
        print_frames("agent", &comparison->reported);
        print_frames("heap ", &comparison->read);
    }
    return true;
}

static void compare_methods(struct comparison *comparison)
{
    array_for_each(method, &comparison->process->code_map.methods.ranges) {
        uint64_t size = method->end - method->start, stride = size / ADDRESSES_PER_METHOD + 1;
        if (!compare_address(comparison, method, size - 1))
            continue;
        comparison->methods++;
        comparison->intrinsics += is_handle_intrinsic(comparison->reported.frames.items[0].name);
        for (uint64_t offset = 0; offset < size - 1; offset += stride)
            compare_address(comparison, method, offset);
    }
    uint32_t features = agent_link_features(comparison->process->agent.link);
    printf("reports-methods=%d lost-records=%lu methods=%lu handle-intrinsics=%lu addresses=%lu "
           "inlined-frames=%lu lines=%lu differences=%lu\n",
           (features & AGENT_REPORTS_METHODS) != 0, comparison->lost_records, comparison->methods,
           comparison->intrinsics, comparison->addresses, comparison->inlined_frames,
           comparison->lines, comparison->differences);
}

static bool launch(struct child *child, char **arguments, const char *token, struct error *error)
{
    struct collection_options options = {
        .agent_path = arguments[0], .command = arguments + 1, .agent_policy = AGENT_ON};
    const char *program = options.command[0];
    CLEANUP(java_command_deinit) struct java_command java = {0};
    return java_command_init(&java, &options, program, token, error) &&
           child_init(
               child,
               &(struct child_plan){program, java.arguments.items, NULL, java.variables.items},
               error) &&
           child_release(child, program, error);
}

static int fail(const char *message)
{
    fprintf(stderr, "compare_code_maps: %s\n", message);
    return EXIT_TROUBLE;
}

int main(int argc, char **argv)
{
    enum {
        MAX_OPEN_FILES = 256
    };
    if (argc < 3)
        return fail("usage: compare_code_maps AGENT JAVA ARGUMENT...");
    struct error error = {0};
    struct process_commons commons = {0};
    struct child child;
    agent_token_create(commons.agent_token);
    if (!launch(&child, argv + 1, commons.agent_token, &error))
        return fail(error.message);

    binary_store_init(&commons.binaries, MAX_OPEN_FILES, NULL);
    name_pool_init(&commons.names);
    struct comparison comparison = {.process = process_create(&commons, child.pid, monotonic_ns())};
    bool is_ready =
        wait_until_idle(&comparison, &child, &error) && freeze_and_read(&comparison, &error);
    if (is_ready)
        compare_methods(&comparison);
    kill(child.pid, SIGKILL);
    child_reap(&child);

    process_destroy(comparison.process);
    array_deinit(&comparison.reported.frames);
    array_deinit(&comparison.read.frames);
    name_pool_deinit(&commons.names);
    binary_store_deinit(&commons.binaries);
    return is_ready ? comparison.differences > 0 : fail(error.message);
}
