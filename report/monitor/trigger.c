#include "report/monitor/trigger.h"

#include <fnmatch.h>
#include <math.h>

#include "common/array.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/text.h"

#define LONGEST_DURATION_S 86400

static char *trim(char *text)
{
    for (size_t length = strlen(text); length && text[length - 1] == ' ';)
        text[--length] = '\0';
    return text + strspn(text, " ");
}

/* Plain decimal notation. Returns what follows it, or NULL. */
static const char *parse_number(const char *text, double *number)
{
    size_t length = strspn(text, "0123456789.");
    AUTO_FREE char *digits = string_format("%.*s", (int)length, text);
    char *end;
    *number = strtod(digits, &end);
    return length && !*end && isfinite(*number) ? text + length + strspn(text + length, " ") : NULL;
}

static bool parse_threshold(const char *text, const char *unit, double *threshold)
{
    static const char prefixes[] = "kMGT";
    if (!(text = parse_number(text, threshold)))
        return false;
    const char *prefix = *text ? strchr(prefixes, *text == 'K' ? 'k' : *text) : NULL;
    if (prefix && !text_equals(unit, SYSTEM_UNIT_PERCENT)) {
        bool is_binary = text[1] == 'i';
        *threshold *= pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
        text += 1 + is_binary;
    }
    return !*text || text_equals(text, unit);
}

static bool parse_duration(const char *text, uint64_t *ns)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"ms", 0.001}, {"s", 1}, {"m", 60}, {"min", 60}};
    double count;
    const char *unit = parse_number(text, &count);
    for (size_t i = 0; unit && i < COUNT_OF(units); i++) {
        if (text_equals(unit, units[i].name) && count * units[i].seconds <= LONGEST_DURATION_S) {
            *ns = (uint64_t)(count * units[i].seconds * NS_PER_S);
            return true;
        }
    }
    return false;
}

static bool parse_subject(struct trigger *trigger, const char *text, struct error *error)
{
    const struct system_metric *metric = trigger->metric;
    if (*text && (*text != ':' || !text[1]))
        return error_usage(error, "'%s' is not expected after %s", text, metric->name);
    if (*text && !metric->subject_kind)
        return error_usage(error, "%s is read only for the whole machine", metric->name);
    trigger->subject = string_copy(*text ? text + 1 : metric->has_no_total ? "*" : "");
    return true;
}

static bool parse(struct trigger *trigger, char *text, struct error *error)
{
    /* The last one, since a process's name may hold these too. */
    char *sign = NULL;
    for (char *next = text; (next = strpbrk(next, "<>")); next++)
        sign = next;
    if (!sign)
        return error_usage(error, "it has neither < nor >");
    trigger->is_below = *sign == '<';
    *sign = '\0';

    char *duration = strstr(sign + 1, " for");
    if (duration) {
        *duration = '\0';
        duration = trim(duration + strlen(" for"));
        if (!parse_duration(duration, &trigger->duration_ns))
            return error_usage(error, "'%s' is not a time of up to a day", duration);
    }
    const char *threshold = trim(sign + 1), *unit = trigger->metric->unit;
    if (!parse_threshold(threshold, unit, &trigger->threshold))
        return error_usage(error, "'%s' is not a number%s%s", threshold, *unit ? " in " : "", unit);
    return parse_subject(trigger, trim(text), error);
}

bool trigger_init(struct trigger *trigger, const struct system_metric *metric, const char *text,
                  struct error *error)
{
    *trigger = (struct trigger){.text = text_printable(text), .metric = metric};
    AUTO_FREE char *rest = string_copy(text + strlen(metric->name));
    if (parse(trigger, rest, error))
        return true;
    error_prefix(error, "-trigger '%s'", text);
    return error_hint(error, "write it as 'disk.write>200MB/s' or 'cpu.use:cpu0>90%% for 3s', "
                             "with the quotes");
}

void trigger_deinit(struct trigger *trigger)
{
    free(trigger->text);
    free(trigger->subject);
}

bool trigger_watches(const struct trigger *trigger, const struct system_reading *reading)
{
    if (reading->metric != trigger->metric || !*trigger->subject != !*reading->subject)
        return false;
    /* `java` stands for `java Server (4121)` too. */
    AUTO_FREE char *with_more = string_format("%s *", trigger->subject);
    return fnmatch(trigger->subject, reading->subject, 0) == 0 ||
           fnmatch(with_more, reading->subject, 0) == 0;
}

const struct system_reading *trigger_update(struct trigger *trigger,
                                            const struct system_readings *readings,
                                            uint64_t interval_ns)
{
    array_for_each(reading, readings) {
        bool is_beyond = trigger->is_below ? reading->value < trigger->threshold
                                           : reading->value > trigger->threshold;
        if (is_beyond && trigger_watches(trigger, reading)) {
            trigger->held_ns += interval_ns;
            /* Three intervals of about a second are 3 s, even if they add up to a little less. */
            bool is_long_enough = trigger->held_ns + interval_ns / 10 >= trigger->duration_ns;
            return is_long_enough && !trigger->has_fired ? reading : NULL;
        }
    }
    trigger->held_ns = 0;
    trigger->has_fired = false;
    return NULL;
}
