#include "report/use_columns.h"

#include "common/text.h"

enum {
    /* Any program spends a little in its locks. */
    NOTABLE_PERCENT = 2
};

const struct use_name use_names[USE_COUNT] = {
    [USE_EFFECTIVE] = {"effective-time", "Effective Time"},
    [USE_SPIN] = {"spin-time", "Spin Time"},
    [USE_OVERHEAD] = {"overhead-time", "Overhead Time"},
};

bool use_is_notable(const struct profile *profile, enum cpu_use use)
{
    return profile->by_use[use] > profile->total / 100 * NOTABLE_PERCENT;
}

void use_columns_add(struct sheet *sheet, size_t first_index, const struct profile *profile)
{
    if (!text_equals(profile->metric.name, METRIC_CPU_TIME))
        return;
    for (enum cpu_use use = 0; use < USE_COUNT; use++) {
        const struct use_name *name = &use_names[use];
        struct column column = {
            name->id,
            describer_format(sheet->describer, "%s:%s", profile->metric.title, name->title),
            use != USE_EFFECTIVE && use_is_notable(profile, use) ? IN_ALL : IN_CSV | IN_DATA,
            .is_optional = true,
            .heading = name->title,
        };
        sheet_add_value(sheet, first_index + use, column);
    }
}

void use_columns_fill(struct cell *cells, const uint64_t *weights)
{
    for (enum cpu_use use = 0; use < USE_COUNT; use++)
        cells[use] = cell_seconds(weights[use]);
}
