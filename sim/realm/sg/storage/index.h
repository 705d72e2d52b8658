/* Items by name. A hash table finds them. Their order is kept in a treap, balanced by the names' hashes,
 * which an item joins only once the order is asked for: most files are gone before their directory
 * is listed. */
#pragma once

#include "base/map.h"

struct dp_named {
    char *name;
    uint64_t hash;
    struct dp_named *next_alike;  /* of the same hash */
    struct dp_link unsorted;      /* empty once it is in the treap */
    struct dp_named *children[2]; /* the lesser, then the greater */
};

struct dp_index {
    struct dp_map by_hash;
    struct dp_link unsorted;
    struct dp_named *root;
};

/* An empty index holds no memory. */
void dp_index_init(struct dp_index *index);

struct dp_named *dp_index_find(const struct dp_index *index, const char *name);

/* Whichever item is nearest to hand, or null if there is none. */
struct dp_named *dp_index_any(const struct dp_index *index);

/* The first whose name is not less than `name`, and the first after `item`. Null if there is none. */
struct dp_named *dp_index_from(struct dp_index *index, const char *name);
struct dp_named *dp_index_after(struct dp_index *index, const struct dp_named *item);

/* The name must be new. */
void dp_index_add(struct dp_index *index, struct dp_named *item);
void dp_index_remove(struct dp_index *index, struct dp_named *item);
