#include "realm/sg/storage/index.h"

#include "base/hash.h"

#include <stdbool.h>
#include <string.h>

/* The first whose name compares with `name` as `least` or more. */
static struct dp_named *first(struct dp_named *root, const char *name, int least)
{
    struct dp_named *best = NULL;
    while (root) {
        const bool is_too_small = strcmp(root->name, name) < least;
        best = is_too_small ? best : root;
        root = root->children[is_too_small];
    }
    return best;
}

struct dp_named *dp_index_from(struct dp_named *root, const char *name)
{
    return first(root, name, 0);
}

struct dp_named *dp_index_after(struct dp_named *root, const struct dp_named *item)
{
    return first(root, item->name, 1);
}

struct dp_named *dp_index_find(struct dp_named *root, const char *name)
{
    for (int order; root && (order = strcmp(name, root->name)) != 0;)
        root = root->children[order > 0];
    return root;
}

static bool is_greater(const struct dp_named *one, const struct dp_named *other)
{
    return strcmp(one->name, other->name) > 0;
}

void dp_index_add(struct dp_named **root, struct dp_named *item)
{
    item->priority = dp_hash_mix(dp_hash_add_text(0, item->name));
    while (*root && (*root)->priority > item->priority)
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

void dp_index_remove(struct dp_named **root, struct dp_named *item)
{
    while (*root != item)
        root = &(*root)->children[is_greater(item, *root)];

    /* Its children are zipped together in its place. */
    struct dp_named **halves = item->children;
    while (halves[0] && halves[1]) {
        const bool side = halves[1]->priority > halves[0]->priority;
        *root = halves[side];
        root = &halves[side]->children[!side];
        halves[side] = *root;
    }
    *root = halves[0] ? halves[0] : halves[1];
}
