/* The bytes of simulated files. They are kept in chunks that copies share, in memory up to a limit and beyond
 * it in a temporary file that has no name. Calls that fail leave the reason in errno. */
#pragma once

#include "base/heap.h"

#include <stdint.h>

struct dp_chunk_pool {
    uint64_t memory_limit, memory_used;
    int spill; /* -1 until it is needed */
    uint64_t slot_count, *free_slots;
    size_t free_count;
};

/* Zeroed, it is empty. */
struct dp_contents {
    uint64_t size;
    struct dp_chunk **chunks; /* null ones, and those past the last, read as zeros */
    size_t chunk_count;
};

void dp_chunk_pool_close(struct dp_chunk_pool *pool);

/* Within its size. */
bool dp_contents_read(const struct dp_chunk_pool *pool, const struct dp_contents *contents, uint64_t offset,
                      void *bytes, size_t size);

bool dp_contents_write(struct dp_chunk_pool *pool, struct dp_contents *contents, uint64_t offset,
                       const void *bytes, size_t size);
bool dp_contents_resize(struct dp_chunk_pool *pool, struct dp_contents *contents, uint64_t size);

/* Replaces `to`. No byte is copied until one of the two changes. */
void dp_contents_copy(struct dp_chunk_pool *pool, struct dp_contents *to, const struct dp_contents *from);
void dp_contents_clear(struct dp_chunk_pool *pool, struct dp_contents *contents);

/* From and to a real file. `contents` starts empty, and is so again on failure. */
bool dp_contents_import(struct dp_chunk_pool *pool, struct dp_contents *contents, const char *path);
bool dp_contents_export(const struct dp_chunk_pool *pool, const struct dp_contents *contents,
                        const char *path);

/* False too if they cannot be read. */
bool dp_contents_equal(const struct dp_chunk_pool *pool, const struct dp_contents *one,
                       const struct dp_contents *other);
