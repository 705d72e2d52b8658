#include "checkpoint/storage/prune.h"

#include "checkpoint/format/part.h"

#include <string.h>

struct plan {
    struct dp_catalog *catalog;
    enum dp_tier tier;
    const struct dp_rank_part *newest;
    struct dp_heap *heap;
    struct dp_cleanups *cleanups;
};

static bool has_files(const struct dp_attempt *attempt)
{
    return attempt->has_files[DP_TIER_LOCAL] || attempt->has_files[DP_TIER_SHARED];
}

static void forget(struct dp_catalog *catalog, struct dp_attempt *attempt, enum dp_tier tier)
{
    attempt->has_files[tier] = false;
    attempt->parts[tier] = 0;
    if (tier == DP_TIER_LOCAL)
        attempt->parities = 0;
    catalog->emptied += !has_files(attempt);
}

static bool has_persistent_files(struct dp_attempts attempts)
{
    for (const struct dp_attempt *attempt = attempts.first; attempt != attempts.end; attempt++)
        if (attempt->has_files[DP_TIER_SHARED])
            return true;
    return false;
}

/* Of the newest version, only the earlier attempts go, and their published files are already replaced. */
static void remove_version(const struct plan *plan, int version)
{
    const bool is_replaced = version == plan->newest->version;
    const struct dp_attempts attempts = dp_catalog_attempts_at(plan->catalog, version);
    if (dp_catalog_of_other_ranks(plan->catalog, version))
        return;
    for (struct dp_attempt *old = attempts.first; old != attempts.end; old++) {
        if (!old->has_files[plan->tier] ||
            (is_replaced ? old->id == plan->newest->attempt : old->ranks != plan->newest->ranks))
            continue;
        forget(plan->catalog, old, plan->tier);
        struct dp_cleanup cleanup = {.tier = plan->tier, .part = *plan->newest, .removes_attempt = true};
        cleanup.part.version = old->version;
        cleanup.part.ranks = old->ranks;
        cleanup.part.attempt = old->id;
        cleanup.needs_reading = !is_replaced && old->is_surveyed;
        cleanup.removes_published = !is_replaced;
        cleanup.removes_checksum = !is_replaced && !has_persistent_files(attempts);
        DP_APPEND(plan->heap, plan->cleanups->items, plan->cleanups->count, cleanup);
    }
}

static void count_in(const struct plan *plan, const struct dp_attempt *attempt)
{
    struct dp_retention *kept = &plan->catalog->retention[plan->tier];
    if (attempt->ranks != plan->newest->ranks || !dp_attempt_is_whole(attempt, plan->tier))
        return;
    /* Redundancy is a level too, and with ec_interval not every version has it. */
    if (plan->tier == DP_TIER_LOCAL && attempt->parities > 0 && attempt->version > kept->last_encoded)
        kept->last_encoded = attempt->version;
    size_t at = kept->count;
    while (at > 0 && kept->versions[at - 1] > attempt->version)
        at--;
    if (at > 0 && kept->versions[at - 1] == attempt->version)
        return;
    kept->versions = dp_grow(plan->heap, kept->versions, kept->count, sizeof *kept->versions);
    memmove(&kept->versions[at + 1], &kept->versions[at], (kept->count++ - at) * sizeof *kept->versions);
    kept->versions[at] = attempt->version;
}

static bool is_spared(const struct plan *plan, int version)
{
    return version == plan->newest->version || version == plan->catalog->retention[plan->tier].last_encoded;
}

static void remove_old_versions(const struct plan *plan, const struct dp_attempt *newest, size_t limit)
{
    const struct dp_catalog *catalog = plan->catalog;
    struct dp_retention *kept = &plan->catalog->retention[plan->tier];
    if (!kept->is_counted) {
        *kept = (struct dp_retention){.is_counted = true, .last_encoded = -1};
        for (size_t i = 0; i < catalog->count; i++)
            count_in(plan, &catalog->attempts[i]);
    }
    count_in(plan, newest);
    if (kept->count < limit)
        return;
    const size_t excess = kept->count - limit;
    const int lowest = kept->versions[excess];
    size_t spared = 0;
    for (size_t i = 0; i < excess; i++) {
        if (is_spared(plan, kept->versions[i]))
            kept->versions[spared++] = kept->versions[i];
        else
            remove_version(plan, kept->versions[i]);
    }
    memmove(&kept->versions[spared], &kept->versions[excess], limit * sizeof *kept->versions);
    kept->count = spared + limit;

    /* What is left of versions that never were whole. */
    for (const struct dp_attempt *old = dp_catalog_attempts_at(catalog, kept->swept_below).first;
         old != catalog->attempts + catalog->count && old->version < lowest; old++)
        if (!is_spared(plan, old->version))
            remove_version(plan, old->version);
    kept->swept_below = lowest;
}

static void drop_empty_entries(struct dp_catalog *catalog)
{
    size_t kept = 0;
    for (size_t i = 0; i < catalog->count; i++)
        if (has_files(&catalog->attempts[i]))
            catalog->attempts[kept++] = catalog->attempts[i];
    catalog->count = kept;
    catalog->emptied = 0;
}

void dp_plan_pruning(struct dp_catalog *catalog, enum dp_tier tier, const struct dp_rank_part *part,
                     int limit, struct dp_heap *heap, struct dp_cleanups *cleanups)
{
    struct dp_attempt *newest = dp_catalog_entry(catalog, heap, part);
    newest->has_files[tier] = true;
    newest->parts[tier] = part->ranks;
    const struct plan plan = {catalog, tier, part, heap, cleanups};
    remove_version(&plan, part->version);
    if (limit > 0)
        remove_old_versions(&plan, newest, (size_t)limit);
    if (2 * catalog->emptied > catalog->count)
        drop_empty_entries(catalog);
}

/* The data goes last, so a part whose publishing is cut short stays staged, and a restart finishes it. */
static void publish(const struct dp_checkpoint_dirs *dirs, const struct dp_cleanup *cleanup)
{
    struct dp_error error;
    const bool has_checksum = cleanup->tier == DP_TIER_SHARED && dirs->has_checksums;
    if ((has_checksum && !dp_part_publish(dirs, cleanup->tier, &cleanup->part, DP_FILE_STAGED_SHA, &error)) ||
        !dp_part_publish(dirs, cleanup->tier, &cleanup->part, DP_FILE_STAGED_DATA, &error))
        dp_say("%s", error.text);
}

static void remove_published(const struct dp_checkpoint_dirs *dirs, const struct dp_cleanup *cleanup)
{
    const struct dp_location data = dp_locate(dirs, cleanup->tier, &cleanup->part, DP_FILE_DATA);
    if (cleanup->tier == DP_TIER_LOCAL) {
        struct dp_error ignored;
        const struct dp_location draft = dp_locate(dirs, cleanup->tier, &cleanup->part, DP_FILE_DRAFT);
        if (cleanup->part.attempt != DP_FOREIGN && dp_dirs_rename(dirs, &data, &draft, &ignored))
            return;
    }
    dp_dirs_remove(dirs, &data);
}

void dp_run_cleanups(const struct dp_checkpoint_dirs *dirs, const struct dp_cleanups *cleanups)
{
    for (size_t i = 0; i < cleanups->count; i++) {
        const struct dp_cleanup *cleanup = &cleanups->items[i];
        struct dp_error ignored;
        if (cleanup->needs_reading && !dp_part_is_readable(dirs, cleanup->tier, &cleanup->part, &ignored))
            continue;
        if (cleanup->publishes)
            publish(dirs, cleanup);
        if (cleanup->removes_published)
            remove_published(dirs, cleanup);
        if (cleanup->removes_checksum && dirs->meta) {
            const struct dp_location checksum = dp_locate(dirs, cleanup->tier, &cleanup->part, DP_FILE_SHA);
            dp_dirs_remove(dirs, &checksum);
        }
        if (cleanup->removes_attempt)
            dp_part_remove(dirs, cleanup->tier, &cleanup->part);
    }
}

void dp_cleanups_clear(struct dp_cleanups *cleanups)
{
    dp_free(cleanups->items);
    *cleanups = (struct dp_cleanups){0};
}
