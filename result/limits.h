/* What a reader takes from a result, which is untrusted. docs/result-format.md lists them. */
#pragma once

enum {
    MAX_CHUNK_SIZE = 32 << 20,
    /* Of a chunk, when it is decompressed. With a byte a row, it ties memory to the file's size. */
    MAX_CHUNK_EXPANSION = 32,
    MAX_ROWS_PER_CHUNK = 1 << 16,
    MAX_ROWS_PER_TABLE = 1 << 27,
    MAX_THREADS_PER_SEGMENT = 1 << 22,
    MAX_STORED_DEPTH = 1 << 18,
    MAX_INLINED_DEPTH = 1024, /* at one address that -finalize named */
    MAX_STRING_SIZE = (1 << 16) - 1,
};
