#include "collector/metrics/pass.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/hash.h"
#include "common/text.h"

#define RANGE_32 0x1p32

enum {
    MAX_FILE_SIZE = 16 << 20
};

/* A double is exact up to 2^53, and beyond that errs by less than a page in a count of bytes. */
struct counter {
    double count;
    uint64_t pass_number;
};

static void clear_readings(struct system_readings *readings)
{
    array_for_each(reading, readings)
        free((char *)reading->subject);
    readings->count = 0;
}

static void forget_unused_counters(struct metric_pass *pass)
{
    ARRAY(uint64_t) unused = {0};
    map_for_each(entry, &pass->counters)
        if (((struct counter *)entry->value)->pass_number != pass->number)
            array_push(&unused, entry->key);
    array_for_each(key, &unused)
        free(map_remove(&pass->counters, *key));
    array_deinit(&unused);
}

void pass_begin(struct metric_pass *pass, uint64_t now_ns)
{
    clear_readings(&pass->readings);
    forget_unused_counters(pass);
    pass->seconds = (double)(now_ns - pass->now_ns) / NS_PER_S;
    pass->now_ns = now_ns;
    pass->number++;
}

void pass_deinit(struct metric_pass *pass)
{
    clear_readings(&pass->readings);
    array_deinit(&pass->readings);
    buffer_deinit(&pass->file);
    map_deinit_values(&pass->counters);
}

char *pass_file(struct metric_pass *pass, const char *path_format, ...)
{
    char path[PATH_MAX];
    size_t length = snprintf(path, sizeof(path) / 2, "%s", pass->root);
    if (length >= sizeof(path) / 2)
        return NULL;
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path + length, sizeof(path) - length, path_format, arguments);
    va_end(arguments);

    struct error ignored;
    pass->file.size = 0;
    return file_read(path, MAX_FILE_SIZE, &pass->file, &ignored) ? buffer_text(&pass->file) : NULL;
}

bool parse_numbers(const char *text, double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        text += strspn(text, " \t");
        if (!isdigit((unsigned char)*text))
            return false;
        char *end;
        numbers[i] = (double)strtoull(text, &end, 10);
        text = end;
    }
    return true;
}

double number_after(const char *text, const char *label)
{
    const char *found = text ? strstr(text, label) : NULL;
    double number;
    return found && parse_numbers(found + strlen(label), &number, 1) ? number : NAN;
}

static double growth(struct metric_pass *pass, const void *key, const char *subject, double count)
{
    uint64_t id = hash_word(hash_bytes(subject, strlen(subject)) ^ (uintptr_t)key);
    struct counter *counter = map_get(&pass->counters, id);
    double previous = counter ? counter->count : NAN;
    if (!counter)
        map_put(&pass->counters, id, counter = NEW(struct counter));
    *counter = (struct counter){count, pass->number};
    return count - previous;
}

double pass_rate(struct metric_pass *pass, const void *key, const char *subject, double count)
{
    double grown = growth(pass, key, subject, count);
    return grown >= 0 ? grown / pass->seconds : NAN;
}

double pass_rate_32(struct metric_pass *pass, const void *key, const char *subject, double count)
{
    double grown = growth(pass, key, subject, count);
    if (grown < -RANGE_32 / 2)
        grown += RANGE_32;
    return grown >= 0 ? grown / pass->seconds : NAN;
}

void pass_add(struct metric_pass *pass, const struct system_metric *metric, const char *subject,
              double value)
{
    if (isfinite(value) && value >= 0)
        array_push(&pass->readings,
                   (struct system_reading){metric, text_printable(subject), value});
}

void add_known(double *sum, double value)
{
    if (!isnan(value))
        *sum = isnan(*sum) ? value : *sum + value;
}

double percent_of(double part, double whole)
{
    double percent = whole > 0 ? 100 * part / whole : NAN;
    return percent > 100 ? 100 : percent;
}
