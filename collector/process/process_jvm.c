#include "collector/process/process_jvm.h"

#include <errno.h>
#include <unistd.h>

#include "collector/process/process_agent.h"
#include "collector/software/trace_permission.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "result/vocabulary.h"

#define MIN_THREAD_NAMES_PERIOD_NS (100 * NS_PER_MS)
#define CALM_THREAD_NAMES_DELAY_NS (400 * NS_PER_MS)
#define THREAD_NAMES_CREDIT_NS (30 * NS_PER_S)

/* Reading the names of threads may take this part of our time. */
enum {
    THREAD_NAMES_DUTY = 500
};

enum {
    LASTING_REFUSALS = 3
};

void process_jvm_deinit(struct process *process)
{
    struct process_jvm *jvm = &process->jvm;
    if (jvm->reader)
        hotspot_destroy(jvm->reader);
    if (jvm->library)
        jvm->library->references--;
    free(jvm->problem);
    free(jvm->release);
    free(jvm->main_class);
    *jvm = (struct process_jvm){0};
}

void process_jvm_notice_mapping(struct process *process, const struct mapping *mapping)
{
    struct process_jvm *jvm = &process->jvm;
    if (!mapping->binary) {
        /*
         * By the time that it maps memory for code, libjvm has filled its tables in and read its
         * options. A single page is [vsyscall], or its earlier trial of whether it may.
         */
        bool is_one_page = mapping->event.end - mapping->event.start <= (uint64_t)getpagesize();
        jvm->has_code_cache |= jvm->library_address && !is_one_page;
        return;
    }
    if (!jvm->library && text_equals(path_base_name(mapping->binary->path), "libjvm.so"))
        jvm->library_address = mapping->event.start;
}

static struct hotspot *create_reader(struct process *process, struct error *error)
{
    const struct mapping *mapping =
        address_space_find(&process->space, process->jvm.library_address);
    if (!mapping || !mapping->usable) {
        error_set(error, "its libjvm.so cannot be read");
        return NULL;
    }
    process->jvm.library = mapping->binary;
    mapping->binary->references++;
    struct jvm_library library = {&process->memory, mapping->binary->image, mapping->load_bias};
    return hotspot_create(&library, &process->code_map, error);
}

static char *explain_unreadable(const struct process *process, const struct error *error)
{
    struct error why = {0};
    if (error->system_code == EPERM)
        trace_permission_explain_reading(process->subject.pid, &why);
    AUTO_FREE char *remedy =
        why.message[0] ? string_format(" (%s; %s)", why.message, why.hint) : string_copy("");
    return string_format(
        "%s%s; stacks end at their first Java frame, and only compiled methods that the agent "
        "reported have names",
        error->system_code == ESRCH ? "it ended before it could be read" : error->message, remedy);
}

void process_jvm_start_reader(struct process *process)
{
    struct process_jvm *jvm = &process->jvm;
    if (!jvm->has_code_cache || jvm->reader || jvm->problem)
        return;
    struct error error;
    target_memory_refresh(&process->memory);
    jvm->reader = create_reader(process, &error);
    process->described_segment = 0;
    if (!jvm->reader) {
        jvm->problem = explain_unreadable(process, &error);
        return;
    }
    jvm->release = hotspot_release(jvm->reader);
    AUTO_FREE char *command = hotspot_java_command(jvm->reader);
    if (command && command[0]) {
        /* A class, a module's class, or the path of a jar, which may have spaces in it. */
        const char *jar_end = strstr(command, ".jar");
        size_t length = strcspn(command, " ");
        if (jar_end && command[0] == '/' && (jar_end[4] == ' ' || !jar_end[4]))
            length = MAX(length, (size_t)(jar_end + 4 - command));
        command[length] = '\0';
        jvm->main_class = string_copy(path_base_name(command));
    }
}

void process_jvm_refresh(struct process *process)
{
    struct process_jvm *jvm = &process->jvm;
    if (!jvm->reader)
        return;
    hotspot_refresh(jvm->reader);
    /* It may change its user or stop being dumpable. One that is ending can refuse for a moment. */
    jvm->refusals = process->memory.refusal == EPERM ? jvm->refusals + 1 : 0;
    if (jvm->refusals < LASTING_REFUSALS || jvm->problem)
        return;
    struct error error = {.system_code = EPERM, .message = "its memory can no longer be read"};
    jvm->problem = explain_unreadable(process, &error);
    process->described_segment = 0;
}

void process_jvm_retry_reader(struct process *process)
{
    struct process_jvm *jvm = &process->jvm;
    free(TAKE(jvm->problem));
    if (jvm->library && !jvm->reader)
        TAKE(jvm->library)->references--;
    process_jvm_start_reader(process);
}

static bool wants_name(void *context, uint32_t tid)
{
    const struct thread *thread = process_find_inner_thread(context, (pid_t)tid);
    return thread && thread->is_sampled &&
           (thread->is_active || ((struct process *)context)->jvm.wants_all_names);
}

static bool knows_name(void *context, uint32_t tid, const char *name)
{
    const struct thread *thread = process_find_inner_thread(context, (pid_t)tid);
    return thread->has_java_name && text_equals(thread->name, name);
}

static void found_name(void *context, uint32_t tid, const char *name, bool is_doubtful)
{
    struct thread *thread = process_find_inner_thread(context, (pid_t)tid);
    if (!is_doubtful || thread_name_starts_alike(thread, name))
        thread_set_java_name(thread, name, monotonic_ns());
}

static void read_thread_names(struct process *process, bool of_all)
{
    struct process_jvm *jvm = &process->jvm;
    bool any_active = false;
    map_for_each(entry, &process->threads)
        any_active |= ((struct thread *)entry->value)->is_active;
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    jvm->wants_all_names = of_all;
    if (any_active || of_all)
        hotspot_read_thread_names(jvm->reader, &(struct thread_name_visitor){wants_name, knows_name,
                                                                             found_name, process});
    map_for_each(entry, &process->threads)
        ((struct thread *)entry->value)->is_active = false;
    uint64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    /* Some credit covers the first readings, which look up symbols and flags, and a slow one. */
    uint64_t now_ns = monotonic_ns();
    jvm->thread_names_paid_ns =
        MAX(jvm->thread_names_paid_ns, now_ns - MIN(now_ns, THREAD_NAMES_CREDIT_NS)) +
        cost_ns * THREAD_NAMES_DUTY;
    jvm->next_thread_names_ns = MAX(now_ns + MIN_THREAD_NAMES_PERIOD_NS, jvm->thread_names_paid_ns);
}

void process_jvm_name_threads(struct process *process, uint64_t now_ns, bool is_last, bool is_calm)
{
    const struct process_jvm *jvm = &process->jvm;
    uint64_t due_ns = jvm->next_thread_names_ns + (is_calm ? CALM_THREAD_NAMES_DELAY_NS : 0);
    if (jvm->reader && !process->exited_ns && (is_last || now_ns >= due_ns))
        read_thread_names(process, is_last);
}

void process_jvm_describe(const struct process *process, struct recorder *recorder)
{
    const struct process_jvm *jvm = &process->jvm;
    if (!jvm->reader && !jvm->problem)
        return;
    recorder_add_fact(recorder, &process->subject, FACT_JVM_VERSION,
                      jvm->release ? jvm->release : "unknown");
    recorder_add_fact(recorder, &process->subject, FACT_JVM_AGENT, process_agent_state(process));
    if (jvm->problem)
        recorder_add_fact(recorder, &process->subject, FACT_JVM_PROBLEM, jvm->problem);
}
