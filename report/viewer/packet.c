#include "report/viewer/packet.h"

#include <endian.h>
#include <string.h>

struct packet packet_start(void)
{
    return (struct packet){.header = json_pack("{s:[]}", "columns")};
}

void packet_deinit(struct packet *packet)
{
    json_decref(packet->header);
    buffer_deinit(&packet->columns);
}

void packet_set(struct packet *packet, const char *key, json_t *value)
{
    json_object_set_new(packet->header, key, value);
}

void packet_column(struct packet *packet, const char *name)
{
    json_int_t size = (json_int_t)(packet->columns.size - packet->open_start);
    if (packet->open_column)
        json_array_append_new(json_object_get(packet->header, "columns"),
                              json_pack("[sI]", packet->open_column, size));
    packet->open_column = name;
    packet->open_start = packet->columns.size;
    packet->previous = 0;
}

void packet_put_step(struct packet *packet, uint64_t value)
{
    uint64_t previous = packet->previous;
    packet_put(packet, value >= previous ? (value - previous) << 1 : (previous - value) << 1 | 1);
    packet->previous = value;
}

static int append_json(const char *text, size_t size, void *out)
{
    buffer_append(out, text, size);
    return 0;
}

void packet_finish(struct packet *packet, struct buffer *out)
{
    packet_column(packet, NULL);
    uint32_t size;
    size_t start = out->size;
    buffer_extend(out, sizeof(size));
    json_dump_callback(packet->header, append_json, out, JSON_COMPACT);
    size = htole32(out->size - start - sizeof(size));
    memcpy(out->data + start, &size, sizeof(size));
    buffer_append(out, packet->columns.data, packet->columns.size);
}
