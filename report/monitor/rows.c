#include "report/monitor/rows.h"

#include <time.h>

#include "common/array.h"
#include "common/cleanup.h"

enum {
    MS_PER_S = 1000
};

/* As -trigger takes it. With the metric first, no spreadsheet takes it for a formula. */
static void append_name(struct buffer *out, const struct system_reading *reading)
{
    AUTO_FREE char *name = string_format("%s%s%s", reading->metric->name,
                                         *reading->subject ? ":" : "", reading->subject);
    const char *quote = strpbrk(name, "\",;") ? "\"" : "";
    buffer_append_text(out, quote);
    for (const char *next = name; *next; next++) {
        if (*next == '"')
            buffer_append_byte(out, '"');
        buffer_append_byte(out, *next);
    }
    buffer_append_text(out, quote);
}

void rows_append(struct buffer *out, uint64_t unix_ms, const struct system_readings *readings)
{
    time_t seconds = (time_t)(unix_ms / MS_PER_S);
    struct tm fields;
    char time[32];
    strftime(time, sizeof(time), "%FT%T", gmtime_r(&seconds, &fields));
    array_for_each(reading, readings) {
        buffer_printf(out, "%s.%03uZ,", time, (unsigned)(unix_ms % MS_PER_S));
        append_name(out, reading);
        buffer_printf(out, ",%.*f,%s\r\n", reading->value < 1000 ? 2 : 0, reading->value,
                      reading->metric->unit);
    }
}
