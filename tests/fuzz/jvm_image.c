#include "tests/fuzz/jvm_image.h"

#include "collector/procfs.h"
#include "common/alloc.h"
#include "common/cleanup.h"
#include "common/clock.h"
#include "common/cursor.h"
#include "common/file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/transitions.h"

#define BURST_NS (20 * NS_PER_MS)

enum {
    PAGE_BYTES = 4096,
    SAMPLES_PER_BURST = 8,
    STEPS_PER_SAMPLE = 11,
    MAX_FILE_SIZE = 1 << 30,
};

void jvm_image_deinit(struct jvm_image *image)
{
    stepper_kill(&image->live);
    buffer_deinit(&image->maps);
    map_deinit_values(&image->pages);
}

static uint64_t user_time_ns(const struct raw_sample *thread)
{
    struct process_stat stat;
    FUZZ_CHECK(procfs_read_thread_stat(thread->pid, thread->tid, &stat));
    return stat.user_ns;
}

/* By its own clock, so that it gets past its start and the JIT's work on a busy machine too. */
static void run_a_while(struct stepper *stepper)
{
    for (uint64_t start_ns = user_time_ns(&stepper->sample);
         user_time_ns(&stepper->sample) < start_ns + BURST_NS;)
        FUZZ_CHECK(stepper_run(stepper, BURST_NS / 2));
}

void jvm_image_capture(struct jvm_image *image)
{
    struct stepper *stepper = &image->live;
    FUZZ_CHECK(
        transitions_start(stepper, "tests/e2e/workloads/Transitions.java", fuzz_empty_folder()));
    image->samples.tid = stepper->sample.tid;
    for (size_t i = 0; i < IMAGE_SAMPLES; i++) {
        if (i % SAMPLES_PER_BURST == 0)
            run_a_while(stepper);
        for (int step = 0; step < STEPS_PER_SAMPLE; step++)
            FUZZ_CHECK(stepper_step(stepper));
        struct image_sample *sample = &image->samples.at[i];
        sample->registers = stepper->sample.registers;
        sample->stack_size = MIN(stepper->sample.stack.size, sizeof(sample->stack));
        memcpy(sample->stack, stepper->stack, sample->stack_size);
    }
    AUTO_FREE char *path = string_format("/proc/%d/maps", stepper->sample.pid);
    struct error error = {0};
    FUZZ_CHECK(file_read(path, MAX_FILE_SIZE, &image->maps, &error));
}

void jvm_image_save(struct jvm_image *image, const char *path)
{
    stepper_kill(&image->live);
    CLEANUP(fclosep) FILE *file = fopen(path, "we");
    FUZZ_CHECK(file);
    uint64_t counts[] = {image->maps.size, image->pages.count};
    fwrite(counts, sizeof(counts), 1, file);
    fwrite(&image->samples, sizeof(image->samples), 1, file);
    fwrite(image->maps.data, image->maps.size, 1, file);
    map_for_each(page, &image->pages) {
        fwrite(&page->key, sizeof(page->key), 1, file);
        fwrite(page->value, PAGE_BYTES, 1, file);
    }
}

bool jvm_image_load(struct jvm_image *image, const char *path)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    struct error ignored;
    if (!file_read(path, MAX_FILE_SIZE, &bytes, &ignored))
        return false;
    struct cursor in = cursor_over(bytes.data, bytes.size);
    uint64_t maps_size = cursor_u64(&in), page_count = cursor_u64(&in);
    cursor_copy(&in, &image->samples, sizeof(image->samples));
    struct cursor maps = cursor_slice(&in, maps_size);
    if (in.failed || cursor_left(&in) != page_count * (sizeof(uint64_t) + PAGE_BYTES))
        return false;
    buffer_append(&image->maps, maps.data, maps.size);
    while (cursor_left(&in)) {
        uint64_t number = cursor_u64(&in);
        map_put(&image->pages, number, alloc_copy(cursor_bytes(&in, PAGE_BYTES), PAGE_BYTES));
    }
    return true;
}

static uint8_t *fetch_page(struct jvm_image *image, uint64_t number)
{
    CLEANUP(target_memory_deinit) struct target_memory memory;
    target_memory_init(&memory, image->live.sample.pid);
    AUTO_FREE uint8_t *page = alloc_resize(NULL, PAGE_BYTES, 1);
    if (target_read_now(&memory, number * PAGE_BYTES, page, PAGE_BYTES) < PAGE_BYTES)
        return NULL;
    map_put(&image->pages, number, page);
    return TAKE(page);
}

uint8_t *jvm_image_byte(struct jvm_image *image, uint64_t address)
{
    uint8_t *page = map_get(&image->pages, address / PAGE_BYTES);
    if (!page && image->live.sample.pid)
        page = fetch_page(image, address / PAGE_BYTES);
    return page ? page + address % PAGE_BYTES : NULL;
}

size_t jvm_image_read(struct jvm_image *image, struct memory_range range)
{
    size_t done = 0;
    for (const uint8_t *bytes;
         done < range.size && (bytes = jvm_image_byte(image, range.address + done));) {
        size_t step = MIN(range.size - done, PAGE_BYTES - (range.address + done) % PAGE_BYTES);
        memcpy((uint8_t *)range.bytes + done, bytes, step);
        done += step;
    }
    return done;
}
