/* Captures a real JVM's thread at many instructions, kills the JVM, and unwinds the captures. */
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"
#include "tests/unit/native_fixture.h"
#include "tests/unit/snapshot.h"
#include "tests/unit/transitions.h"
#include "tests/unit/unit.h"

enum {
    MAX_CAPTURES = 48,
    BURSTS = 60,
    STEPS_PER_BURST = 400
};

struct capture {
    struct buffer snapshot;
    char *frames; /* as they were unwound from the living JVM */
};

static struct rig rig;
static ARRAY(struct capture) captures;

static char *describe(void)
{
    struct buffer text = {0};
    rig_describe(&rig, &text);
    return buffer_take_text(&text);
}

static bool runs_workload(void)
{
    array_for_each(frame, &rig.stack.frames)
        if (frame->kind == FRAME_NAMED && text_equals(frame->name->name, "Transitions.apartRound"))
            return true;
    return false;
}

/* One capture for each leaf and tier, so that a few cover many rules. */
static void capture_if_new(const struct raw_sample *sample, struct map *seen)
{
    const struct frame *leaf = rig.stack.frames.items;
    bool is_named = leaf->kind == FRAME_NAMED;
    uint64_t key = is_named ? (uintptr_t)leaf->name + leaf->tier : (uintptr_t)leaf->binary;
    if (!runs_workload() || !rig_stack_is_whole(&rig) || captures.count == MAX_CAPTURES ||
        (is_named && leaf->tier && !text_starts_with(leaf->name->name, "Transitions")) ||
        map_put(seen, key, seen))
        return;
    struct capture capture = {.frames = describe()};
    snapshot_capture(&rig, sample, &capture.snapshot);
    array_push(&captures, capture);
}

static int capture_all(void **state)
{
    static struct stepper stepper;
    fixture_folder_create(state);
    rig_init(&rig);
    assert_true(transitions_start(&stepper, "$FIXTURES/../../e2e/workloads/Transitions.java", "."));
    struct process *process = process_create(&rig.commons, stepper.sample.pid, 0);
    CLEANUP(map_deinit) struct map seen = {0};
    for (int burst = 0;
         burst < BURSTS || (captures.count < MAX_CAPTURES / 4 && burst < 50 * BURSTS); burst++) {
        assert_true(stepper_run(&stepper, 3 * NS_PER_MS));
        process_read_procfs(process);
        for (int i = 0; i < STEPS_PER_BURST && stepper_step(&stepper); i++) {
            rig_unwind(&rig, process, &stepper.sample);
            if (!runs_workload())
                break;
            capture_if_new(&stepper.sample, &seen);
        }
    }
    process_destroy(process);
    stepper_kill(&stepper);
    return 0;
}

static int release_all(void **state)
{
    array_for_each(capture, &captures) {
        buffer_deinit(&capture->snapshot);
        free(capture->frames);
    }
    array_deinit(&captures);
    rig_deinit(&rig);
    return fixture_folder_remove(state);
}

TEST(a_capture_unwinds_as_the_living_jvm_did)
{
    assert_in_range(captures.count, MAX_CAPTURES / 4, MAX_CAPTURES);
    array_for_each(capture, &captures) {
        assert_true(snapshot_replay(&rig, &capture->snapshot, SIZE_MAX));
        AUTO_FREE char *frames = describe();
        assert_string_equal(frames, capture->frames);
        assert_contains(frames, "Transitions.main");
        assert_contains(frames, "call_stub");
    }
}

TEST(a_short_copy_keeps_its_leaf_frames_under_a_marked_root)
{
    uint64_t seed = 1;
    size_t truncated = 0;
    array_for_each(capture, &captures) {
        assert_true(snapshot_replay(&rig, &capture->snapshot, 512 + 8 * random_below(&seed, 64)));
        assert_false(rig_stack_is_whole(&rig));
        truncated += (rig.flags & SAMPLE_BIT(SAMPLE_TRUNCATED_COPY)) != 0;
        rig.stack.frames.count--;
        AUTO_FREE char *frames = describe();
        if (!strstr(frames, FUNCTION_UNKNOWN) && !text_starts_with(capture->frames, frames))
            fail_msg("%s is not the top of\n%s", frames, capture->frames);
    }
    assert_true(truncated > captures.count / 2);
}

TEST(damaged_registers_stack_and_memory_do_no_harm)
{
    uint64_t seed = 2;
    size_t changed = 0;
    for (int round = 0; round < 200; round++) {
        const struct capture *capture = &captures.items[random_below(&seed, captures.count)];
        CLEANUP(buffer_deinit) struct buffer damaged = {0};
        buffer_append(&damaged, capture->snapshot.data, capture->snapshot.size);
        /* The registers and the top of the stack come first, and what names the frames last. */
        size_t reach = round % 2 ? 1024 : damaged.size / 4,
               start = round % 2 ? 0 : damaged.size - reach;
        for (size_t i = 0; i < 8 + reach / 256; i++)
            damaged.data[start + random_below(&seed, reach)] = random_word(&seed);
        if (!snapshot_replay(&rig, &damaged, SIZE_MAX))
            continue;
        assert_in_range(rig.stack.frames.count, 1, MAX_STACK_DEPTH + MAX_INLINE_DEPTH);
        AUTO_FREE char *frames = describe();
        changed += !text_equals(frames, capture->frames);
    }
    assert_true(changed > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_capture_unwinds_as_the_living_jvm_did),
        cmocka_unit_test(a_short_copy_keeps_its_leaf_frames_under_a_marked_root),
        cmocka_unit_test(damaged_registers_stack_and_memory_do_no_harm),
    };
    return cmocka_run_group_tests(tests, capture_all, release_all);
}
