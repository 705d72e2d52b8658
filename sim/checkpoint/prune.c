#include "checkpoint/prune.h"

#include "checkpoint/part.h"

static bool counts_in(const struct dp_attempt *attempt, enum dp_tier tier, int ranks)
{
    return attempt->ranks == ranks && dp_attempt_is_whole(attempt, tier);
}

static int lowest_kept_version(const struct dp_catalog *catalog, enum dp_tier tier, int ranks, int limit)
{
    int kept = 0, lowest = -1;
    for (size_t i = catalog->count; i > 0 && kept < limit; i--) {
        const struct dp_attempt *attempt = &catalog->attempts[i - 1];
        if (counts_in(attempt, tier, ranks) && attempt->version != lowest) {
            lowest = attempt->version;
            kept++;
        }
    }
    return kept == limit ? lowest : -1;
}

/* Redundancy is a level too, and with ec_interval not every version has it. */
static int last_encoded_version(const struct dp_catalog *catalog, int ranks)
{
    for (size_t i = catalog->count; i > 0; i--)
        if (counts_in(&catalog->attempts[i - 1], DP_TIER_LOCAL, ranks) &&
            catalog->attempts[i - 1].parities > 0)
            return catalog->attempts[i - 1].version;
    return -1;
}

static void forget(struct dp_attempt *attempt, enum dp_tier tier)
{
    attempt->has_files[tier] = false;
    attempt->parts[tier] = 0;
    if (tier == DP_TIER_LOCAL)
        attempt->parities = 0;
}

static bool has_persistent_files(const struct dp_catalog *catalog, int version)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->attempts[i].version == version && catalog->attempts[i].has_files[DP_TIER_SHARED])
            return true;
    return false;
}

static void drop_empty_entries(struct dp_catalog *catalog)
{
    size_t kept = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct dp_attempt *attempt = &catalog->attempts[i];
        if (attempt->has_files[DP_TIER_LOCAL] || attempt->has_files[DP_TIER_SHARED])
            catalog->attempts[kept++] = *attempt;
    }
    catalog->count = kept;
}

void dp_plan_pruning(struct dp_catalog *catalog, enum dp_tier tier, const struct dp_rank_part *part,
                     int limit, struct dp_heap *heap, struct dp_chores *chores)
{
    struct dp_attempt *newest = dp_catalog_entry(catalog, heap, part);
    newest->has_files[tier] = true;
    newest->parts[tier] = part->ranks;
    const int lowest = lowest_kept_version(catalog, tier, part->ranks, limit);
    const int encoded = tier == DP_TIER_LOCAL && limit > 0 ? last_encoded_version(catalog, part->ranks) : -1;
    const size_t planned = chores->count;
    for (struct dp_attempt *old = catalog->attempts; old < catalog->attempts + catalog->count; old++) {
        const bool is_replaced = old->version == part->version;
        const bool is_stale = old->version < lowest && old->version != encoded && old->ranks == part->ranks;
        if (old == newest || !old->has_files[tier] || !(is_replaced || is_stale))
            continue;
        forget(old, tier);
        struct dp_chore chore = {.tier = tier, .part = *part, .removes_attempt = true};
        chore.part.version = old->version;
        chore.part.ranks = old->ranks;
        chore.part.attempt = old->id;
        chore.removes_published = !is_replaced;
        chore.removes_checksum = !is_replaced && !has_persistent_files(catalog, old->version);
        DP_APPEND(heap, chores->items, chores->count, chore);
    }
    if (chores->count > planned)
        drop_empty_entries(catalog);
}

/* If this fails the part stays staged, and a restart still finds it. */
static void publish(const struct dp_depot *depot, const struct dp_chore *chore)
{
    struct dp_error error;
    const bool has_checksum = chore->tier == DP_TIER_SHARED && depot->has_checksums;
    if (!dp_part_publish(depot, chore->tier, &chore->part, DP_FILE_STAGED_DATA, &error) ||
        (has_checksum && !dp_part_publish(depot, chore->tier, &chore->part, DP_FILE_STAGED_SHA, &error)))
        dp_say("%s", error.text);
}

static void remove_published(const struct dp_depot *depot, const struct dp_chore *chore)
{
    const struct dp_location data = dp_locate(depot, chore->tier, &chore->part, DP_FILE_DATA);
    if (chore->tier == DP_TIER_LOCAL) {
        struct dp_error ignored;
        const struct dp_location draft = dp_locate(depot, chore->tier, &chore->part, DP_FILE_DRAFT);
        if (chore->part.attempt != DP_FOREIGN && dp_depot_rename(depot, &data, &draft, &ignored))
            return;
    }
    dp_depot_remove(depot, &data);
}

void dp_do_chores(const struct dp_depot *depot, const struct dp_chores *chores)
{
    for (size_t i = 0; i < chores->count; i++) {
        const struct dp_chore *chore = &chores->items[i];
        if (chore->publishes)
            publish(depot, chore);
        if (chore->removes_published)
            remove_published(depot, chore);
        if (chore->removes_checksum && depot->meta) {
            const struct dp_location checksum = dp_locate(depot, chore->tier, &chore->part, DP_FILE_SHA);
            dp_depot_remove(depot, &checksum);
        }
        if (chore->removes_attempt)
            dp_part_remove(depot, chore->tier, &chore->part);
    }
}

void dp_chores_clear(struct dp_chores *chores)
{
    dp_free(chores->items);
    *chores = (struct dp_chores){0};
}
