#include "realm/sg/storage/index.h"

#include "base/hash.h"

#include <stdbool.h>
#include <string.h>

/* The treap */

static bool is_greater(const struct dp_named *one, const struct dp_named *other)
{
    return strcmp(one->name, other->name) > 0;
}

static void plant(struct dp_named **root, struct dp_named *item)
{
    while (*root && (*root)->hash > item->hash)
        root = &(*root)->children[is_greater(item, *root)];

    /* It takes the place of a subtree, which it splits into its two children. */
    struct dp_named **tails[2] = {&item->children[0], &item->children[1]};
    for (struct dp_named *rest = *root; rest;) {
        const bool side = is_greater(rest, item);
        *tails[side] = rest;
        tails[side] = &rest->children[!side];
        rest = *tails[side];
    }
    *tails[0] = *tails[1] = NULL;
    *root = item;
}

static void uproot(struct dp_named **root, struct dp_named *item)
{
    while (*root != item)
        root = &(*root)->children[is_greater(item, *root)];

    /* Its children are zipped together in its place. */
    struct dp_named **halves = item->children;
    while (halves[0] && halves[1]) {
        const bool side = halves[1]->hash > halves[0]->hash;
        *root = halves[side];
        root = &halves[side]->children[!side];
        halves[side] = *root;
    }
    *root = halves[0] ? halves[0] : halves[1];
}

/* The first whose name compares with `name` as `least` or more. */
static struct dp_named *first(struct dp_index *index, const char *name, int least)
{
    DP_LIST_EACH (link, &index->unsorted) {
        dp_list_remove(link);
        plant(&index->root, DP_CONTAINER_OF(link, struct dp_named, unsorted));
    }
    struct dp_named *best = NULL;
    for (struct dp_named *item = index->root; item;) {
        const bool is_too_small = strcmp(item->name, name) < least;
        best = is_too_small ? best : item;
        item = item->children[is_too_small];
    }
    return best;
}

struct dp_named *dp_index_from(struct dp_index *index, const char *name)
{
    return first(index, name, 0);
}

struct dp_named *dp_index_after(struct dp_index *index, const struct dp_named *item)
{
    return first(index, item->name, 1);
}

/* The table */

/* A word at a time, since paths are long. */
static uint64_t hash_of(const char *name)
{
    uint64_t hash = 0, word;
    size_t left = strlen(name);
    for (; left >= sizeof word; left -= sizeof word, name += sizeof word) {
        memcpy(&word, name, sizeof word);
        hash = dp_hash_add(hash, word);
    }
    for (word = 0; *name; name++)
        word = word << 8 | (unsigned char)*name;
    return dp_hash_mix(dp_hash_add(hash, word));
}

void dp_index_init(struct dp_index *index)
{
    *index = (struct dp_index){0};
    dp_list_init(&index->unsorted);
}

struct dp_named *dp_index_find(const struct dp_index *index, const char *name)
{
    struct dp_named *item = dp_map_get(&index->by_hash, hash_of(name));
    while (item && strcmp(item->name, name) != 0)
        item = item->next_alike;
    return item;
}

struct dp_named *dp_index_any(const struct dp_index *index)
{
    return dp_list_is_empty(&index->unsorted)
               ? index->root
               : DP_CONTAINER_OF(index->unsorted.next, struct dp_named, unsorted);
}

void dp_index_add(struct dp_index *index, struct dp_named *item)
{
    item->hash = hash_of(item->name);
    item->next_alike = dp_map_get(&index->by_hash, item->hash);
    dp_map_put(&index->by_hash, item->hash, item);
    dp_list_append(&index->unsorted, &item->unsorted);
}

void dp_index_remove(struct dp_index *index, struct dp_named *item)
{
    if (dp_list_is_empty(&item->unsorted))
        uproot(&index->root, item);
    dp_list_remove(&item->unsorted);

    struct dp_named *alike = dp_map_remove(&index->by_hash, item->hash), **place = &alike;
    while (*place != item)
        place = &(*place)->next_alike;
    *place = item->next_alike;
    if (alike)
        dp_map_put(&index->by_hash, item->hash, alike);
    else if (index->by_hash.count == 0)
        dp_map_clear(&index->by_hash);
}
