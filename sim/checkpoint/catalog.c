#include "checkpoint/catalog.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FINGERPRINT_BITS = 36 };

#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

void dp_catalog_clear(struct dp_catalog *catalog)
{
    dp_free(catalog->attempts);
    *catalog = (struct dp_catalog){0};
}

static int compare_to_part(const struct dp_attempt *attempt, const struct dp_rank_part *part)
{
    return attempt->version != part->version ? COMPARE(attempt->version, part->version)
                                             : COMPARE(attempt->id, part->attempt);
}

struct dp_attempt *dp_catalog_entry(struct dp_catalog *catalog, struct dp_heap *heap,
                                    const struct dp_rank_part *part)
{
    size_t low = 0, high = catalog->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const int order = compare_to_part(&catalog->attempts[middle], part);
        if (order == 0)
            return &catalog->attempts[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    catalog->attempts = dp_grow(heap, catalog->attempts, catalog->count, sizeof *catalog->attempts);
    struct dp_attempt *attempt = &catalog->attempts[low];
    memmove(attempt + 1, attempt, (catalog->count++ - low) * sizeof *attempt);
    memset(attempt, 0, sizeof *attempt); /* its padding too: it will be sent */
    attempt->id = part->attempt;
    attempt->version = part->version;
    attempt->ranks = part->ranks;
    attempt->some_owner = part->owner;
    return attempt;
}

struct listing {
    struct dp_listed_file *files;
    size_t count;
};

static bool list_files(struct listing *listing, const struct dp_depot *depot, enum dp_tier tier,
                       const char *start, const char *name, struct dp_scope scope, struct dp_error *error)
{
    char prefix[2 * DP_NAME_SIZE];
    const int length = snprintf(prefix, sizeof prefix, "%s%s-", start, name);
    if (scope.is_one_owner)
        snprintf(prefix + length, sizeof prefix - (size_t)length, "%u-", scope.owner);
    struct dp_words names;
    if (!dp_depot_list(depot, tier, prefix, &names, error))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        char found[DP_NAME_SIZE];
        struct dp_listed_file file;
        if (dp_parse_file_name(names.items[i], found, &file) && strcmp(found, name) == 0 &&
            (file.part.attempt != DP_FOREIGN) == (*start != '\0'))
            DP_APPEND(depot->heap, listing->files, listing->count, file);
    }
    dp_free_names(names);
    return true;
}

/* Brings together the files of each owner and version: the published one first, then attempt by attempt. */
static int compare_files(const void *left, const void *right)
{
    const struct dp_listed_file *one = left, *other = right;
    if (one->part.version != other->part.version)
        return COMPARE(one->part.version, other->part.version);
    if (one->part.owner != other->part.owner)
        return COMPARE(one->part.owner, other->part.owner);
    if (one->part.attempt != other->part.attempt)
        return COMPARE(one->part.attempt, other->part.attempt);
    return COMPARE(one->kind, other->kind);
}

static void add_foreign(struct dp_attempt *attempt, enum dp_tier tier, unsigned rank)
{
    attempt->has_files[tier] = true;
    attempt->parts[tier]++;
    if (rank < INT_MAX && (int)rank >= attempt->ranks)
        attempt->ranks = (int)rank + 1;
}

/* Adds the files that share the owner and version of the first, and returns how many they are. */
static size_t add_files(struct dp_catalog *catalog, struct dp_heap *heap, enum dp_tier tier,
                        struct dp_scope scope, const struct dp_listed_file *files, size_t count)
{
    const struct dp_rank_part *first = &files[0].part;
    const bool is_published = files[0].kind == DP_FILE_DATA;
    bool is_claimed = false;
    size_t i = is_published;
    for (; i < count && files[i].part.version == first->version && files[i].part.owner == first->owner; i++) {
        struct dp_attempt *attempt = dp_catalog_entry(catalog, heap, &files[i].part);
        if (files[i].kind == DP_FILE_AGGREGATE) {
            attempt->is_aggregated = true;
            continue;
        }
        attempt->has_files[tier] = true;
        attempt->parities += files[i].kind == DP_FILE_PARITY;
        if (files[i].kind == DP_FILE_SEAL) {
            const bool is_staged =
                i > 0 && files[i - 1].kind == DP_FILE_STAGED_DATA && files[i - 1].part.attempt == attempt->id;
            attempt->parts[tier] += is_staged || is_published;
            is_claimed |= !is_staged;
        }
    }
    if (is_published && !is_claimed)
        add_foreign(dp_catalog_entry(catalog, heap, first), tier, scope.is_alone ? 0 : first->owner);
    return i;
}

bool dp_catalog_scan(struct dp_catalog *catalog, const struct dp_depot *depot, enum dp_tier tier,
                     const char *name, struct dp_scope scope, struct dp_error *error)
{
    struct listing listing = {0};
    const bool is_listed = list_files(&listing, depot, tier, "", name, scope, error) &&
                           list_files(&listing, depot, tier, DP_SIDE_PREFIX, name, scope, error);
    if (is_listed && listing.count > 0) {
        qsort(listing.files, listing.count, sizeof *listing.files, compare_files);
        for (size_t i = 0; i < listing.count;)
            i += add_files(catalog, depot->heap, tier, scope, listing.files + i, listing.count - i);
    }
    dp_free(listing.files);
    return is_listed;
}

static void merge(struct dp_catalog *catalog, struct dp_heap *heap, const struct dp_attempt *others,
                  size_t count)
{
    for (const struct dp_attempt *other = others; other < others + count; other++) {
        struct dp_attempt *attempt = dp_catalog_entry(
            catalog, heap, &(struct dp_rank_part){.version = other->version, .attempt = other->id});
        if (other->ranks > attempt->ranks)
            attempt->ranks = other->ranks;
        for (int tier = 0; tier < DP_TIER_COUNT; tier++) {
            attempt->parts[tier] += other->parts[tier];
            attempt->has_files[tier] |= other->has_files[tier];
        }
        attempt->parities += other->parities;
        attempt->is_aggregated |= other->is_aggregated;
    }
}

static void gather(struct dp_catalog *catalog, const struct dp_crew *crew, struct dp_heap *heap)
{
    struct dp_envelope child;
    for (int i = 0; dp_crew_child(crew, i, &child); i++) {
        size_t count;
        dp_receive(child, dp_bytes(&count, sizeof count));
        struct dp_attempt *others = DP_NEW_ARRAY(heap, struct dp_attempt, count);
        if (count > 0)
            dp_receive(child, dp_bytes(others, count * sizeof *others));
        merge(catalog, heap, others, dp_crew_is_broken(crew) ? 0 : count);
        dp_free(others);
    }
    if (crew->rank == 0)
        return;
    dp_send(dp_crew_parent(crew), dp_bytes(&catalog->count, sizeof catalog->count));
    if (catalog->count > 0)
        dp_send(dp_crew_parent(crew),
                dp_bytes(catalog->attempts, catalog->count * sizeof *catalog->attempts));
}

static void spread(struct dp_catalog *catalog, const struct dp_crew *crew, struct dp_heap *heap)
{
    size_t count = catalog->count;
    dp_crew_broadcast(crew, &count, sizeof count);
    if (count == 0)
        return;
    struct dp_attempt *all =
        crew->rank == 0 ? catalog->attempts : DP_NEW_ARRAY(heap, struct dp_attempt, count);
    dp_crew_broadcast(crew, all, count * sizeof *all);
    if (crew->rank != 0) {
        dp_catalog_clear(catalog);
        merge(catalog, heap, all, dp_crew_is_broken(crew) ? 0 : count);
        dp_free(all);
    }
}

bool dp_catalog_survey(struct dp_catalog *catalog, const struct dp_crew *crew, const struct dp_depot *depot,
                       const char *name, unsigned owner, struct dp_error *error)
{
    dp_catalog_clear(catalog);
    struct dp_scope scope = {.is_one_owner = true, .owner = owner, .is_alone = !crew->team};
    bool is_listed = dp_catalog_scan(catalog, depot, DP_TIER_LOCAL, name, scope, error);
    gather(catalog, crew, depot->heap);
    scope.is_one_owner = scope.is_alone;
    if (crew->rank == 0 && depot->directories[DP_TIER_SHARED])
        is_listed &= dp_catalog_scan(catalog, depot, DP_TIER_SHARED, name, scope, error);
    spread(catalog, crew, depot->heap);
    return is_listed;
}

uint64_t dp_catalog_new_attempt(const struct dp_catalog *catalog, int version, uint64_t fingerprint)
{
    uint64_t earlier = 0;
    for (size_t i = catalog->count; i > 0 && catalog->attempts[i - 1].version >= version && !earlier; i--)
        if (catalog->attempts[i - 1].version == version)
            earlier = catalog->attempts[i - 1].id >> FINGERPRINT_BITS;
    const uint64_t serial = earlier % (UINT64_MAX >> FINGERPRINT_BITS) + 1;
    return serial << FINGERPRINT_BITS | fingerprint >> (64 - FINGERPRINT_BITS);
}

bool dp_catalog_has_rival(const struct dp_catalog *catalog, enum dp_tier tier,
                          const struct dp_rank_part *part)
{
    for (size_t i = catalog->count; i > 0 && catalog->attempts[i - 1].version >= part->version; i--) {
        const struct dp_attempt *other = &catalog->attempts[i - 1];
        if (other->version == part->version && other->id != part->attempt && other->has_files[tier] &&
            dp_attempt_is_whole(other, tier))
            return true;
    }
    return false;
}

bool dp_catalog_is_foreign_in(const struct dp_catalog *catalog, const struct dp_attempt *attempt,
                              enum dp_tier tier)
{
    if (!attempt->has_files[tier] || dp_attempt_is_whole(attempt, tier))
        return attempt->has_files[tier];
    const struct dp_attempt *end = catalog->attempts + catalog->count;
    for (const struct dp_attempt *ours = attempt + 1; ours < end && ours->version == attempt->version; ours++)
        if (ours->has_files[tier])
            return false;
    return true;
}

bool dp_attempt_is_plausible(const struct dp_attempt *attempt, int ranks, struct dp_error *error)
{
    if (attempt->is_aggregated)
        return true;
    if (attempt->ranks != ranks)
        return DP_FAIL(error, "it %s %d rank%s, and this job has %d",
                       attempt->id == DP_FOREIGN ? "has the files of" : "was written by", attempt->ranks,
                       attempt->ranks == 1 ? "" : "s", ranks);
    if (attempt->parities > 0 || attempt->parts[DP_TIER_LOCAL] + attempt->parts[DP_TIER_SHARED] >= ranks)
        return true;
    return DP_FAIL(error, "it is incomplete: of %d part%s, scratch has %d and persistent %d", ranks,
                   ranks == 1 ? "" : "s", attempt->parts[DP_TIER_LOCAL], attempt->parts[DP_TIER_SHARED]);
}
