#pragma once

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#define UNUSED __attribute__((unused))
#define CACHE_LINE 64
/* GCC drops a call of a function that does nothing but prefetch, unless it is inlined first. */
#define ONLY_PREFETCHES inline __attribute__((always_inline))

/* Each argument is evaluated once. The counter keeps nested uses from shadowing each other. */
#define PICK_NAMED(a, comparison, b, n)                                                            \
    ({                                                                                             \
        __typeof__((a) + (b)) first_##n = (a), second_##n = (b);                                   \
        first_##n comparison second_##n ? first_##n : second_##n;                                  \
    })
#define PICK(a, comparison, b, n) PICK_NAMED(a, comparison, b, n)
#undef MIN
#undef MAX
#define MIN(a, b) PICK(a, <, b, __COUNTER__)
#define MAX(a, b) PICK(a, >, b, __COUNTER__)
