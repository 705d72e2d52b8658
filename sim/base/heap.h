/* Allocation with an owner. A simulated rank can be killed at any call, with no chance to clean up, so
 * whatever a rank allocates comes from its heap and is released with it.
 *
 * A heap serves one thread at a time. A null heap gives memory that only dp_free releases. */
#pragma once

#include "base/list.h"

struct dp_heap {
    struct dp_link blocks;
};

void dp_heap_init(struct dp_heap *heap);

/* Frees every block still held, and leaves the heap ready for use. */
void dp_heap_release(struct dp_heap *heap);

/* Zeroed memory, aligned like malloc's. Ends the process with a message if there is none. */
void *dp_alloc(struct dp_heap *heap, size_t size) __attribute__((returns_nonnull));

/* For sizes that the user chose: not zeroed, and null if there is no memory. */
void *dp_try_alloc(struct dp_heap *heap, size_t size);

/* As realloc, ending the process like dp_alloc. `heap` must be the one that `memory` came from. */
void *dp_resize(struct dp_heap *heap, void *memory, size_t size) __attribute__((returns_nonnull));

void dp_free(void *memory);

#define DP_NEW(heap, type) ((type *)dp_alloc(heap, sizeof(type)))
#define DP_NEW_ARRAY(heap, type, count) ((type *)dp_alloc(heap, (size_t)(count) * sizeof(type)))

/* Room for one more item in an array that only this function has sized. */
void *dp_grow(struct dp_heap *heap, void *items, size_t count, size_t item_size)
    __attribute__((returns_nonnull));

/* Appends a value to an array that starts out null with a count of zero. */
#define DP_APPEND(heap, items, count, ...) \
    ((items) = dp_grow(heap, items, (size_t)(count), sizeof *(items)), (items)[(count)++] = (__VA_ARGS__))
