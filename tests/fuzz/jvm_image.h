/* Samples of a real JVM's thread, with the pages of its memory that have been asked for. */
#pragma once

#include "collector/target_memory.h"
#include "common/buffer.h"
#include "common/map.h"
#include "tests/unit/stepper.h"

enum {
    IMAGE_SAMPLES = 256,
    IMAGE_STACK_SIZE = 8 << 10,
};

struct jvm_image {
    struct image_samples {
        pid_t tid;
        struct image_sample {
            struct registers registers;
            size_t stack_size;
            uint8_t stack[IMAGE_STACK_SIZE];
        } at[IMAGE_SAMPLES];
    } samples;
    struct buffer maps; /* the text of /proc/PID/maps */
    struct map pages;   /* by number */
    struct stepper live;
};

void jvm_image_deinit(struct jvm_image *image);

/* Runs the JVM of JAVA_HOME or the PATH, and takes pages from it until jvm_image_save(). */
void jvm_image_capture(struct jvm_image *image);
void jvm_image_save(struct jvm_image *image, const char *path);
bool jvm_image_load(struct jvm_image *image, const char *path);

/* NULL if its page is not there. */
uint8_t *jvm_image_byte(struct jvm_image *image, uint64_t address);
/* Returns how many bytes there were. */
size_t jvm_image_read(struct jvm_image *image, struct memory_range range);
