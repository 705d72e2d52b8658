/* Items in order of their names: a treap, balanced by the names' hashes. A null root is an empty index. */
#pragma once

#include <stdint.h>

struct dp_named {
    char *name;
    struct dp_named *children[2]; /* the lesser, then the greater */
    uint64_t priority;
};

struct dp_named *dp_index_find(struct dp_named *root, const char *name);

/* The first whose name is not less than `name`, and the first after `item`. Null if there is none. */
struct dp_named *dp_index_from(struct dp_named *root, const char *name);
struct dp_named *dp_index_after(struct dp_named *root, const struct dp_named *item);

/* The name must be new. */
void dp_index_add(struct dp_named **root, struct dp_named *item);
void dp_index_remove(struct dp_named **root, struct dp_named *item);
