/* A hash table from 64-bit keys to pointers that are never null. `(struct dp_map){.heap = heap}` is an empty
 * one. */
#pragma once

#include "base/heap.h"

#include <stdint.h>

struct dp_map_slot {
    uint64_t key;
    void *value; /* null in a free slot */
};

struct dp_map {
    struct dp_heap *heap;
    struct dp_map_slot *slots; /* nothing observable may depend on their order */
    size_t capacity, count;
};

/* Null if the key is absent. */
void *dp_map_get(const struct dp_map *map, uint64_t key);

void dp_map_put(struct dp_map *map, uint64_t key, void *value);

/* Returns the value that was there, or null. */
void *dp_map_remove(struct dp_map *map, uint64_t key);

/* Frees the table, not the values, and leaves the map empty. */
void dp_map_clear(struct dp_map *map);
