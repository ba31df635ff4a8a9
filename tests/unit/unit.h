/* What every unit test includes: cmocka with its prerequisites, and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "common/hash.h"
#include "common/macros.h"

#define TEST(name) static void name(UNUSED void **state)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("\"%s\" does not contain \"%s\"", text, part);                                \
    } while (0)

/* The same seed gives the same numbers on every run. */
static inline uint64_t random_word(uint64_t *seed)
{
    return hash_word(hash_word(++*seed));
}

static inline size_t random_below(uint64_t *seed, size_t bound)
{
    return random_word(seed) % bound;
}
