/* The constants of an exported recording. Each is written when it is first asked for. */
#pragma once

#include "common/map.h"
#include "report/exports/excerpt.h"
#include "report/exports/jfr_types.h"

enum {
    JFR_STATE_RUNNABLE = 1
};

struct jfr_pools {
    struct excerpt *excerpt;
    struct jfr_pool {
        struct buffer entries;
        struct map ids; /* those written */
    } of_type[JFR_FIRST_ANNOTATION];
    struct string_table symbols;
};

void jfr_pools_init(struct jfr_pools *pools, struct excerpt *excerpt);
void jfr_pools_deinit(struct jfr_pools *pools);

/* These take ids of the result, and return ids of constants. */
uint64_t jfr_pools_stack(struct jfr_pools *pools, uint32_t stack);
uint64_t jfr_pools_thread(struct jfr_pools *pools, uint32_t thread);
uint64_t jfr_pools_object_class(struct jfr_pools *pools, uint32_t name);

/* Appends the event that holds them all. */
void jfr_pools_put(const struct jfr_pools *pools, struct buffer *out);
