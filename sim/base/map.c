#include "base/map.h"

#include "base/hash.h"

enum { FIRST_CAPACITY = 8 };

static size_t home_of(const struct dp_map *map, uint64_t key)
{
    return dp_hash_mix(key) & (map->capacity - 1);
}

/* The key's slot, or the free one where it belongs. */
static struct dp_map_slot *probe(const struct dp_map *map, uint64_t key)
{
    size_t index = home_of(map, key);
    while (map->slots[index].value && map->slots[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

static void enlarge(struct dp_map *map)
{
    const struct dp_map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    map->slots = DP_NEW_ARRAY(map->heap, struct dp_map_slot, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *probe(map, old.slots[i].key) = old.slots[i];
    dp_free(old.slots);
}

void *dp_map_get(const struct dp_map *map, uint64_t key)
{
    return map->count ? probe(map, key)->value : NULL;
}

void dp_map_put(struct dp_map *map, uint64_t key, void *value)
{
    if (4 * (map->count + 1) > 3 * map->capacity)
        enlarge(map);
    struct dp_map_slot *slot = probe(map, key);
    map->count += !slot->value;
    *slot = (struct dp_map_slot){key, value};
}

void *dp_map_remove(struct dp_map *map, uint64_t key)
{
    struct dp_map_slot *slot = map->count ? probe(map, key) : NULL;
    if (!slot || !slot->value)
        return NULL;
    void *value = slot->value;

    /* Pull back every later entry that the hole would cut off from its home. */
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(slot - map->slots);
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - home_of(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
    return value;
}

void dp_map_clear(struct dp_map *map)
{
    dp_free(map->slots);
    *map = (struct dp_map){.heap = map->heap};
}
