/*
 * Unwinds a JVM's thread at every instruction, in bursts, and checks each stack against the one
 * before: one instruction can push or pop one Java frame at most. Every few instructions it also
 * unwinds along the trail of the last such stack, which must make no difference.
 *
 *   step_jvm BURSTS STEPS FOLDER JAVA...   prints totals as JSON; saves each kind of fault in
 * FOLDER step_jvm SNAPSHOT                      unwinds a saved fault again
 */
#include <fcntl.h>

#include "common/cleanup.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "tests/unit/snapshot.h"
#include "tests/unit/stepper.h"

#define PAUSE_BETWEEN_BURSTS_NS (3 * NS_PER_MS)

enum {
    MAX_SAVED_FAULTS = 100,
    STEPS_BETWEEN_TRAILS = 23
};

struct name_list {
    ARRAY(const struct code_name *) names;
};

struct check {
    struct rig rig;
    struct process *process;
    struct stepper stepper;
    const char *folder;
    struct name_list previous,
        current; /* the Java frames that are really on the stack, root first */
    struct map saved_pcs;
    size_t last_fault_step;
    size_t steps, generated, broken, unnamed, jumps, scanned;
    struct trail trail;
    size_t trailed, misled;
};

static void save_fault(struct check *check, const char *kind)
{
    const struct raw_sample *sample = &check->stepper.sample;
    uint64_t pc = sample->registers.value[REGISTER_PC];
    /* Of a run of faults, the first tells the most. */
    bool goes_on = check->last_fault_step + 1 == check->steps;
    check->last_fault_step = check->steps;
    if (goes_on || check->saved_pcs.count == MAX_SAVED_FAULTS ||
        map_put(&check->saved_pcs, pc, check))
        return;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(buffer_deinit) struct buffer snapshot = {0};
    AUTO_FREE char *path = string_format("%s/%s-%zu.snapshot", check->folder, kind, check->steps);
    rig_describe(&check->rig, &text);
    fprintf(stderr, "%s at 0x%lx, after %s\n%s", path, pc,
            check->previous.names.count
                ? check->previous.names.items[check->previous.names.count - 1]->name
                : "nothing",
            buffer_text(&text));
    snapshot_capture(&check->rig, sample, &snapshot);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    file_write_all(fd, snapshot.data, snapshot.size);
}

/* These jump to their target, and deoptimisation and continuations move many frames at once. */
static bool rearranges_frames(const struct frame *frame)
{
    static const char *const words[] = {
        "MethodHandle.linkTo", "MethodHandle.invokeBasic", "Deopt", "UncommonTrap",
        "Continuation.",       FUNCTION_HEAP_FRAMES};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(frame->name->name, words[i]))
            return true;
    return false;
}

static bool follows_previous(const struct check *check)
{
    size_t before = check->previous.names.count, now = check->current.names.count;
    return before == 0 ||
           (MAX(before, now) - MIN(before, now) <= 1 &&
            (now == 0 || memcmp(check->previous.names.items, check->current.names.items,
                                MIN(before, now) * sizeof(struct code_name *)) == 0));
}

static void check_instruction(struct check *check)
{
    struct rig *rig = &check->rig;
    rig_unwind(rig, check->process, &check->stepper.sample);
    check->steps++;
    check->generated += rig->stack.frames.items[0].kind == FRAME_NAMED;
    check->scanned += (rig->flags & SAMPLE_BIT(SAMPLE_SCANNED)) != 0;

    bool is_unnamed = false, is_comparable = true, is_leaf_part = true;
    check->current.names.count = 0;
    array_for_each(frame, &rig->stack.frames) {
        if (frame->kind != FRAME_NAMED)
            continue;
        is_unnamed |= frame->name == rig->commons.names.unknown_java;
        is_comparable &= !(is_leaf_part && rearranges_frames(frame));
        is_leaf_part &= frame->name->kind != KIND_JAVA || frame->inlined;
        if (frame->name->kind == KIND_JAVA && !frame->inlined) {
            array_splice(&check->current.names, 0, 0, 1);
            check->current.names.items[0] = frame->name;
        }
    }
    if (!rig_stack_is_whole(rig)) {
        check->broken++;
        save_fault(check, "broken");
    } else if (is_unnamed) {
        check->unnamed++;
        save_fault(check, "unnamed");
    } else if (is_comparable && !follows_previous(check)) {
        check->jumps++;
        save_fault(check, "jump");
    } else if (is_comparable) {
        struct name_list spare = check->previous;
        check->previous = check->current;
        check->current = spare;
        return;
    }
    check->previous.names.count = 0;
}

static void check_trail(struct check *check)
{
    struct rig *rig = &check->rig;
    CLEANUP(buffer_deinit) struct buffer expected = {0};
    CLEANUP(buffer_deinit) struct buffer found = {0};
    uint32_t expected_flags = rig->flags;
    rig_describe(rig, &expected);
    check->trailed += check->trail.steps.count > 0;
    rig->trail = &check->trail;
    rig_unwind(rig, check->process, &check->stepper.sample);
    rig->trail = NULL;
    rig_describe(rig, &found);
    if (rig->flags == expected_flags && text_equals(buffer_text(&expected), buffer_text(&found)))
        return;
    check->misled++;
    fprintf(stderr, "the trail gave\n%sfor\n%s", buffer_text(&found), buffer_text(&expected));
}

static int replay(struct rig *rig, const char *path)
{
    CLEANUP(buffer_deinit) struct buffer snapshot = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct error error = {.message = "not a snapshot"};
    if (!file_read(path, SIZE_MAX / 2, &snapshot, &error) ||
        !snapshot_replay(rig, &snapshot, SIZE_MAX)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    rig_describe(rig, &text);
    fputs(buffer_text(&text), stdout);
    return 0;
}

int main(int argc, char **argv)
{
    static struct check check;
    rig_init(&check.rig);
    if (argc == 2)
        return replay(&check.rig, argv[1]);
    if (argc < 5 || !stepper_start(&check.stepper, argv + 4)) {
        fputs(
            "usage: step_jvm BURSTS STEPS FOLDER JAVA..., where the program prints a thread's id\n",
            stderr);
        return 1;
    }
    check.folder = argv[3];
    check.process = process_create(&check.rig.commons, check.stepper.sample.pid, 0);
    long steps = strtol(argv[2], NULL, 10);
    for (long bursts = strtol(argv[1], NULL, 10);
         bursts > 0 && stepper_run(&check.stepper, PAUSE_BETWEEN_BURSTS_NS); bursts--) {
        process_read_procfs(check.process);
        check.previous.names.count = 0;
        for (long i = 0; i < steps && stepper_step(&check.stepper); i++) {
            check_instruction(&check);
            if (i % STEPS_BETWEEN_TRAILS == 0)
                check_trail(&check);
        }
    }
    stepper_kill(&check.stepper);
    printf("{\"steps\": %zu, \"generated\": %zu, \"broken\": %zu, \"unnamed\": %zu, \"jumps\": "
           "%zu, \"scanned\": %zu, \"trailed\": %zu, \"misled\": %zu}\n",
           check.steps, check.generated, check.broken, check.unnamed, check.jumps, check.scanned,
           check.trailed, check.misled);
    return 0;
}
