/* What can be checked of hardware events on a machine without them. */
#include "tests/unit/unit.h"

#include "collector/perf/records.h"
#include "collector/perf/uarch.h"
#include "common/cleanup.h"
#include "result/vocabulary.h"

static struct perf_event_attr selector_of(const char *name)
{
    struct perf_event event;
    struct error error;
    assert_true(perf_event_init(&event, name, &error));
    free(event.name);
    return event.selector;
}

TEST(names_become_the_codes_of_the_vendors_manuals)
{
    assert_int_equal(selector_of("r01c2").type, PERF_TYPE_RAW);
    assert_int_equal(selector_of("r01c2").config, 0x1c2);
    assert_int_equal(selector_of("skl::INST_RETIRED.ANY_P").config, 0xc0);
    assert_int_equal(selector_of("amd64_fam19h_zen4::RETIRED_OPS").config, 0xc1);
    assert_int_equal(selector_of("branch-misses").config, PERF_COUNT_HW_BRANCH_MISSES);
    assert_true(selector_of("cycles:u").exclude_kernel);
    assert_false(selector_of("cycles").exclude_kernel);
}

TEST(the_top_down_events_form_a_group_and_are_optional)
{
    CLEANUP(perf_events_deinit) struct perf_events events = {0};
    struct error error;
    assert_true(uarch_add_events(&events, &error));
    assert_false(perf_events_find(&events, EVENT_INSTRUCTIONS)->is_optional);
    const struct perf_event *slots = perf_events_find(&events, EVENT_SLOTS);
    assert_non_null(slots);
    assert_true(slots->starts_group && slots->is_optional);
    assert_int_equal(events.items + events.count - slots, 4);
    assert_string_equal(slots[3].name, EVENT_BACK_END);
    /* Ice Lake's, since its recipe is the first. */
    static const uint64_t codes[] = {0x1a4, 0x2c2, 0x19c, 0x2a4};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        assert_int_equal(slots[i].selector.config, codes[i]);
}

TEST(an_event_is_scaled_up_by_the_time_that_it_missed)
{
    assert_float_equal(perf_multiplexing_scale(900, 300), 3, 0);
    assert_float_equal(perf_multiplexing_scale(900, 901), 1, 0);
    assert_float_equal(perf_multiplexing_scale(900, 0), 1, 0);
}

int main(void)
{
    /* libpfm4 then knows every CPU, not only this one. */
    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_become_the_codes_of_the_vendors_manuals),
        cmocka_unit_test(the_top_down_events_form_a_group_and_are_optional),
        cmocka_unit_test(an_event_is_scaled_up_by_the_time_that_it_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
