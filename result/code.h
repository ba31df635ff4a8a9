/* Puts copies of machine code into a result, and takes them out again. */
#pragma once

#include "native/code_copy.h"
#include "result/reader.h"
#include "result/writer.h"

/* One of `module` and `compilation` is 0. */
void code_store(struct result_writer *writer, const struct code_copy *copy, uint32_t module,
                uint16_t compilation);

struct stored_code;
struct stored_code *stored_code_create(const struct result *result);
void stored_code_destroy(struct stored_code *stored);

/* The code at the frame's address, which `stored` owns; or NULL. */
const struct code_copy *stored_code_find(struct stored_code *stored, const struct frame_row *frame);
