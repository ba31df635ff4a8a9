#include <math.h>
#include <unistd.h>

#include "collector/metrics/pass.h"
#include "common/cleanup.h"
#include "common/text.h"

#define NO_INTERFACE "/proc/net/dev lists no interface in use"

enum {
    RECEIVE,
    SEND,
    PACKETS,
    DROPS,
    METRIC_COUNT
};

static const struct system_metric metrics[] = {
    [RECEIVE] = {"net.receive", "Received", SYSTEM_UNIT_BYTE_RATE, "interface",
                 .absence = NO_INTERFACE},
    [SEND] = {"net.send", "Sent", SYSTEM_UNIT_BYTE_RATE, "interface", .absence = NO_INTERFACE},
    [PACKETS] = {"net.packets", "Packets", SYSTEM_UNIT_RATE, "interface", .absence = NO_INTERFACE},
    [DROPS] = {"net.drops", "Drops and errors", SYSTEM_UNIT_RATE, "interface",
               .absence = NO_INTERFACE},
    {0},
};

/* The columns of /proc/net/dev: those of receiving, then as many of sending. */
enum {
    COLUMN_BYTES,
    COLUMN_PACKETS,
    COLUMN_ERRORS,
    COLUMN_DROPS,
    COLUMNS_PER_DIRECTION = 8
};

static bool is_hardware(const struct metric_pass *pass, const char *name)
{
    AUTO_FREE char *path = string_format("%s/sys/class/net/%s/device", pass->root, name);
    return access(path, F_OK) == 0;
}

/*
 * A packet may cross a bridge and a veth as well as the card, so the total is that of the cards.
 * A container has none, and there it is that of all but loopback.
 */
static void read_network(UNUSED void *state, struct metric_pass *pass)
{
    double of_hardware[METRIC_COUNT] = {NAN, NAN, NAN, NAN};
    double of_virtual[METRIC_COUNT] = {NAN, NAN, NAN, NAN};
    bool has_hardware = false;
    char *rest = pass_file(pass, "/proc/net/dev");
    for (char *line; (line = strsep(&rest, "\n"));) {
        line += strspn(line, " ");
        const char *name = strsep(&line, ":");
        double in[2 * COLUMNS_PER_DIRECTION], *out = in + COLUMNS_PER_DIRECTION;
        if (!line || !parse_numbers(line, in, COUNT_OF(in)))
            continue;
        const double counts[METRIC_COUNT] = {
            [RECEIVE] = in[COLUMN_BYTES],
            [SEND] = out[COLUMN_BYTES],
            [PACKETS] = in[COLUMN_PACKETS] + out[COLUMN_PACKETS],
            [DROPS] = in[COLUMN_ERRORS] + in[COLUMN_DROPS] + out[COLUMN_ERRORS] + out[COLUMN_DROPS],
        };
        bool is_used = counts[PACKETS] > 0, is_card = is_used && is_hardware(pass, name);
        has_hardware |= is_card;
        for (size_t i = 0; i < METRIC_COUNT; i++) {
            double rate = pass_rate(pass, &metrics[i], name, counts[i]);
            if (is_used)
                pass_add(pass, &metrics[i], name, rate);
            if (!text_equals(name, "lo"))
                add_known(is_card ? &of_hardware[i] : &of_virtual[i], rate);
        }
    }
    for (size_t i = 0; i < METRIC_COUNT; i++)
        pass_add(pass, &metrics[i], "", has_hardware ? of_hardware[i] : of_virtual[i]);
}

const struct metric_source network_metrics = {.metrics = metrics, .read = read_network};
