/*
 * The viewer in one file. All that comes from a result is in it as compressed packets in base64, so
 * no name is ever markup. The modules come the same way, and unpack.js starts them.
 */
#include <sys/random.h>
#include <zlib.h>

#include "common/text.h"
#include "report/viewer/dataset.h"
#include "report/viewer/rows.h"
#include "report/viewer/viewer.h"
#include "report/web/files.h"

enum {
    /* Compressed. Base64 and the modules bring a file of one result to nearly 5 MB. */
    RESULT_BUDGET = 3500 * 1000,
    MAX_ATTEMPTS = 5,
    MAX_NODES = 2000 * 1000,
    MAX_ROWS = 600 * 1000,
    MAX_EVENTS = 50 * 1000,
    NONCE_SIZE = 18,
};

static void append_base64(struct buffer *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t start = 0; start < size; start += 3) {
        size_t count = MIN(size - start, 3U);
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (i < count ? bytes[start + i] : 0);
        for (size_t i = 0; i < 4; i++)
            buffer_append_byte(out, i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=');
    }
}

/* Replaces what `out` holds. zlib fails only for want of memory. */
static bool compress_packet(struct packet *packet, struct buffer *out, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer plain = {0};
    packet_finish(packet, &plain);
    uLongf size = compressBound(plain.size);
    out->size = 0;
    int status = compress(buffer_extend(out, size), &size, plain.data, plain.size);
    out->size = size;
    return status == Z_OK || error_set(error, "compress the page's data: %s", zError(status));
}

static void put_data(struct sink *sink, const char *class, const struct buffer *compressed)
{
    CLEANUP(buffer_deinit) struct buffer element = {0};
    buffer_printf(&element, "<script type=\"application/octet-stream\" class=\"%s\">", class);
    append_base64(&element, compressed->data, compressed->size);
    buffer_append_text(&element, "</script>\n");
    sink_write(sink, element.data, element.size);
}

static bool pack_samples(struct dataset *dataset, double detail, struct buffer *out,
                         struct error *error)
{
    struct catalog *catalog = &dataset->catalog;
    CLEANUP(packet_deinit) struct packet packet = packet_start();
    model_write(dataset, &packet);
    events_write(dataset, MAX_EVENTS, &packet);
    CLEANUP(paths_deinit)
    struct paths paths =
        paths_build(catalog, catalog->samples_of_stack, (size_t)(MAX_NODES * detail));
    paths_write(&paths, catalog, &packet);
    return rows_write_timed(catalog, &paths, (size_t)(MAX_ROWS * detail), &packet, error) &&
           compress_packet(&packet, out, error);
}

/* Halves the detail until the result fits, as far as that helps. */
static bool put_result(struct dataset *dataset, bool has_listings, struct sink *sink,
                       struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer listings = {0};
    CLEANUP(buffer_deinit) struct buffer samples = {0};
    if (has_listings) {
        CLEANUP(packet_deinit) struct packet packet = packet_start();
        if (!listings_write_hottest(dataset, &packet, error) ||
            !compress_packet(&packet, &listings, error))
            return false;
        put_data(sink, "listings", &listings);
    }
    for (unsigned attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (!pack_samples(dataset, 1.0 / (1U << attempt), &samples, error))
            return false;
        if (listings.size + samples.size <= RESULT_BUDGET)
            break;
    }
    put_data(sink, "result", &samples);
    return true;
}

static bool is_own_file(const struct web_file *file, const char *extension)
{
    return text_ends_with(file->name, extension) &&
           (text_starts_with(file->name, "viewer/") || text_starts_with(file->name, "web/"));
}

static bool put_modules(struct sink *sink, struct error *error)
{
    CLEANUP(packet_deinit) struct packet packet = packet_start();
    for (const struct web_file *file = web_files; file->name; file++)
        if (is_own_file(file, ".js"))
            packet_set(&packet, file->name, json_string(file->text));
    CLEANUP(buffer_deinit) struct buffer compressed = {0};
    if (!compress_packet(&packet, &compressed, error))
        return false;
    put_data(sink, "modules", &compressed);
    return true;
}

static void put_head(struct sink *sink, const char *nonce)
{
    AUTO_FREE char *head = string_format(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "script-src 'nonce-%s' blob:; style-src 'nonce-%s'; img-src data:; base-uri 'none'; "
        "form-action 'none'; require-trusted-types-for 'script'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>prof</title>\n<link rel=\"icon\" href=\"data:,\">\n<style nonce=\"%s\">\n",
        nonce, nonce, nonce);
    sink_text(sink, head);
    sink_text(sink, web_file_named("web/theme.css")->text);
    for (const struct web_file *file = web_files; file->name; file++)
        if (is_own_file(file, ".css") && text_starts_with(file->name, "viewer/"))
            sink_text(sink, file->text);
    sink_text(sink, "</style>\n<body aria-busy=\"true\">\n"
                    "<noscript>This profile needs JavaScript.</noscript>\n");
}

bool viewer_write_page(struct viewer *viewer, struct sink *sink, struct error *error)
{
    uint8_t random[NONCE_SIZE];
    if (getentropy(random, sizeof(random)) != 0)
        return error_system(error, "make a nonce for the page");
    CLEANUP(buffer_deinit) struct buffer nonce = {0};
    append_base64(&nonce, random, sizeof(random));

    put_head(sink, buffer_text(&nonce));
    for (size_t i = 0; i < viewer->count; i++)
        if (!put_result(&viewer->datasets[i], i == 0, sink, error))
            return false;
    if (!put_modules(sink, error))
        return false;
    AUTO_FREE char *script =
        string_format("<script type=\"module\" nonce=\"%s\">\n%s</script>\n</body>\n</html>\n",
                      buffer_text(&nonce), web_file_named("viewer/unpack.js")->text);
    sink_text(sink, script);
    return true;
}
