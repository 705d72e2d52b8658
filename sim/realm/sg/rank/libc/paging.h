/* The page faults that a rank's allocations would meet in a process of its own.
 *
 * There, glibc's malloc returns memory to the kernel when a large block or the top of the heap is freed, and
 * the program pays to touch it again. Here all ranks share one heap, which returns nothing. So this follows
 * where the rank's own heap would end, by glibc's rules, and makes the faults happen. */
#pragma once

#include "base/heap.h"

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum { DP_GREATEST_MMAP_THRESHOLD = 32 * 1024 * 1024 }; /* glibc's */

/* Smaller blocks fill holes, and so never hold the top of the heap up. */
enum { DP_LEAST_PLACED_BLOCK = 1024 };

struct dp_paging {
    struct dp_heap *heap;
    size_t mmap_threshold, trim_threshold;
    bool is_tuned; /* by the user, so the thresholds no longer adapt */
    size_t in_use, extent, greatest_extent;
    size_t unfaulted; /* bytes of new heap that no block's own pages could stand for */
    struct dp_place {
        size_t block_count, end; /* of the highest of them */
    } * places;
    size_t place_count, highest_place;
};

/* False if the process does not use glibc's malloc. */
bool dp_paging_init(struct dp_paging *paging, struct dp_heap *heap);

/* As mallopt. */
void dp_paging_tune(struct dp_paging *paging, int parameter, int value);

/* Returns the block's place, which is 0 for a small one. The pages of one that `is_blank` may be zeroed. */
size_t dp_paging_add(struct dp_paging *paging, void *block, size_t size, bool is_blank);

/* A block that is only being resized is not `is_freed`. */
void dp_paging_remove(struct dp_paging *paging, size_t place, size_t size, bool is_freed);

#pragma GCC visibility pop
