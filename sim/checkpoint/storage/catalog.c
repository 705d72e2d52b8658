#include "checkpoint/storage/catalog.h"

#include "checkpoint/storage/listing.h"

#include <limits.h>
#include <string.h>

enum { FINGERPRINT_BITS = 36 };

void dp_catalog_clear(struct dp_catalog *catalog)
{
    dp_free(catalog->attempts);
    for (int tier = 0; tier < DP_TIER_COUNT; tier++)
        dp_free(catalog->retention[tier].versions);
    *catalog = (struct dp_catalog){0};
}

/* Where that attempt is, or would go. */
static size_t position_of(const struct dp_catalog *catalog, int version, uint64_t id)
{
    size_t low = 0, high = catalog->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const struct dp_attempt *attempt = &catalog->attempts[middle];
        if (attempt->version != version ? attempt->version < version : attempt->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct dp_attempts dp_catalog_attempts_at(const struct dp_catalog *catalog, int version)
{
    if (catalog->count == 0)
        return (struct dp_attempts){0};
    const size_t first = position_of(catalog, version, 0);
    size_t end = first;
    while (end < catalog->count && catalog->attempts[end].version == version)
        end++;
    return (struct dp_attempts){catalog->attempts + first, catalog->attempts + end};
}

struct dp_attempt *dp_catalog_entry(struct dp_catalog *catalog, struct dp_heap *heap,
                                    const struct dp_rank_part *part)
{
    const size_t low = position_of(catalog, part->version, part->attempt);
    if (low < catalog->count && catalog->attempts[low].version == part->version &&
        catalog->attempts[low].id == part->attempt)
        return &catalog->attempts[low];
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

static void add_foreign(struct dp_attempt *attempt, enum dp_tier tier, unsigned rank)
{
    attempt->has_files[tier] = true;
    attempt->parts[tier]++;
    if (rank < INT_MAX && (int)rank >= attempt->ranks)
        attempt->ranks = (int)rank + 1;
}

/* Adds the files of one owner and version, which start at `first`. An id counts as rank 0. */
static void add_part(struct dp_catalog *catalog, struct dp_heap *heap, enum dp_tier tier, bool is_id,
                     const struct dp_listing *listing, size_t first)
{
    const struct dp_listed_file *files = listing->files;
    const bool is_published = files[first].kind == DP_FILE_DATA;
    bool is_claimed = false;
    for (size_t i = first + is_published, end = dp_listing_next_part(listing, first); i < end; i++) {
        struct dp_attempt *attempt = dp_catalog_entry(catalog, heap, &files[i].part);
        if (files[i].kind == DP_FILE_AGGREGATE) {
            attempt->is_aggregated = true;
            continue;
        }
        const bool claims = dp_listing_claims(listing, i);
        attempt->has_files[tier] = true;
        attempt->parts[tier] += files[i].kind == DP_FILE_SEAL && (!claims || is_published);
        attempt->parities += files[i].kind == DP_FILE_PARITY;
        attempt->is_flush_due |= files[i].kind == DP_FILE_FLUSH_DUE;
        attempt->is_unpublished |= files[i].kind == DP_FILE_STAGED_DATA && tier == DP_TIER_SHARED;
        is_claimed |= claims;
    }
    if (is_published && !is_claimed)
        add_foreign(dp_catalog_entry(catalog, heap, &files[first].part), tier,
                    is_id ? 0 : files[first].part.owner);
}

/* A rank reads no scratch but its node's. Files of ranks that the group lacks count wherever they are. */
static bool is_within_reach(const struct dp_checkpoint_group *group, enum dp_tier tier, unsigned owner)
{
    return !group || tier == DP_TIER_SHARED || owner >= (unsigned)group->size ||
           dp_checkpoint_group_node(group, (int)owner) == group->self->node;
}

/* Takes the files of `*id` alone if that is not null, and with a `group` only those that it can
 * reach. */
static bool scan(struct dp_catalog *catalog, const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                 const char *name, const struct dp_checkpoint_group *group, const unsigned *id,
                 struct dp_error *error)
{
    struct dp_listing listing;
    const bool is_listed = dp_list_files(&listing, dirs, tier, name, id, error);
    for (size_t i = 0; i < listing.count; i = dp_listing_next_part(&listing, i))
        if (is_within_reach(group, tier, listing.files[i].part.owner))
            add_part(catalog, dirs->heap, tier, id != NULL, &listing, i);
    dp_free(listing.files);
    return is_listed;
}

bool dp_catalog_scan(struct dp_catalog *catalog, const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                     const char *name, struct dp_error *error)
{
    return scan(catalog, dirs, tier, name, NULL, NULL, error);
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
        attempt->is_flush_due |= other->is_flush_due;
        attempt->is_unpublished |= other->is_unpublished;
    }
}

static void gather(struct dp_catalog *catalog, const struct dp_checkpoint_group *group, struct dp_heap *heap)
{
    struct dp_envelope child;
    for (int i = 0; dp_checkpoint_group_child(group, i, &child); i++) {
        size_t count;
        dp_checkpoint_receive(child, &count, sizeof count);
        struct dp_attempt *others = DP_NEW_ARRAY(heap, struct dp_attempt, count);
        if (count > 0)
            dp_checkpoint_receive(child, others, count * sizeof *others);
        merge(catalog, heap, others, dp_checkpoint_group_is_broken(group) ? 0 : count);
        dp_free(others);
    }
    if (group->rank == 0)
        return;
    dp_send(dp_checkpoint_group_parent(group), dp_bytes(&catalog->count, sizeof catalog->count));
    if (catalog->count > 0)
        dp_send(dp_checkpoint_group_parent(group),
                dp_bytes(catalog->attempts, catalog->count * sizeof *catalog->attempts));
}

static void spread(struct dp_catalog *catalog, const struct dp_checkpoint_group *group, struct dp_heap *heap)
{
    size_t count = catalog->count;
    dp_checkpoint_group_broadcast(group, &count, sizeof count);
    if (count == 0)
        return;
    struct dp_attempt *all =
        group->rank == 0 ? catalog->attempts : DP_NEW_ARRAY(heap, struct dp_attempt, count);
    dp_checkpoint_group_broadcast(group, all, count * sizeof *all);
    if (group->rank != 0) {
        dp_catalog_clear(catalog);
        merge(catalog, heap, all, dp_checkpoint_group_is_broken(group) ? 0 : count);
        dp_free(all);
    }
}

/* VeloC does not store the rank count. A version of its that lacks only its last ranks looks like a smaller
 * job's, and is taken for one unless something here was written by `ranks` ranks. */
static void judge(struct dp_catalog *catalog, int ranks)
{
    bool has_own = false;
    for (size_t i = 0; i < catalog->count; i++)
        has_own |= catalog->attempts[i].ranks == ranks;
    for (size_t i = 0; i < catalog->count; i++) {
        struct dp_attempt *attempt = &catalog->attempts[i];
        const int parts = attempt->parts[DP_TIER_LOCAL] + attempt->parts[DP_TIER_SHARED];
        const bool is_torn =
            attempt->id == DP_FOREIGN && attempt->ranks < ranks && (has_own || parts < attempt->ranks);
        attempt->has_other_ranks = attempt->ranks != ranks && parts > 0 && !is_torn;
        attempt->is_surveyed = true;
    }
}

bool dp_catalog_survey(struct dp_catalog *catalog, const struct dp_checkpoint_group *group,
                       const struct dp_checkpoint_dirs *dirs, const char *name, unsigned owner,
                       struct dp_error *error)
{
    dp_catalog_clear(catalog);
    const unsigned *id = group->communicator ? NULL : &owner;
    bool is_listed = !group->is_first_on_node || scan(catalog, dirs, DP_TIER_LOCAL, name, group, id, error);
    gather(catalog, group, dirs->heap);
    if (group->rank == 0 && dirs->paths[DP_TIER_SHARED])
        is_listed = is_listed && scan(catalog, dirs, DP_TIER_SHARED, name, group, id, error);
    spread(catalog, group, dirs->heap);
    judge(catalog, group->size);
    return is_listed;
}

const struct dp_attempt *dp_catalog_of_other_ranks(const struct dp_catalog *catalog, int version)
{
    const struct dp_attempts attempts = dp_catalog_attempts_at(catalog, version);
    for (const struct dp_attempt *attempt = attempts.first; attempt != attempts.end; attempt++)
        if (attempt->has_other_ranks)
            return attempt;
    return NULL;
}

uint64_t dp_catalog_new_attempt(const struct dp_catalog *catalog, int version, uint64_t fingerprint)
{
    const struct dp_attempts attempts = dp_catalog_attempts_at(catalog, version);
    const uint64_t earlier = attempts.first != attempts.end ? attempts.end[-1].id >> FINGERPRINT_BITS : 0;
    const uint64_t serial = earlier % (UINT64_MAX >> FINGERPRINT_BITS) + 1;
    return serial << FINGERPRINT_BITS | fingerprint >> (64 - FINGERPRINT_BITS);
}

bool dp_attempt_has_fingerprint(const struct dp_attempt *attempt, uint64_t fingerprint)
{
    return (attempt->id ^ fingerprint >> (64 - FINGERPRINT_BITS)) << (64 - FINGERPRINT_BITS) == 0;
}

bool dp_catalog_may_lack_seals(const struct dp_catalog *catalog, const struct dp_attempt *attempt)
{
    const struct dp_attempt *unsealed = dp_catalog_attempts_at(catalog, attempt->version).first;
    int parts = 0;
    for (int tier = 0; tier < DP_TIER_COUNT; tier++)
        parts += attempt->parts[tier] + unsealed->parts[tier];
    return attempt->id != DP_FOREIGN && unsealed->id == DP_FOREIGN && parts >= attempt->ranks;
}

bool dp_catalog_has_rival(const struct dp_catalog *catalog, enum dp_tier tier,
                          const struct dp_rank_part *part)
{
    const struct dp_attempts attempts = dp_catalog_attempts_at(catalog, part->version);
    for (const struct dp_attempt *other = attempts.first; other != attempts.end; other++)
        if (other->id != part->attempt && other->has_files[tier] && dp_attempt_is_whole(other, tier))
            return true;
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

bool dp_attempt_has_ranks(const struct dp_attempt *attempt, int ranks, struct dp_error *error)
{
    return attempt->ranks == ranks ||
           DP_FAIL(error, "it %s %d rank%s, and this job has %d",
                   attempt->id == DP_FOREIGN ? "has the files of" : "was written by", attempt->ranks,
                   attempt->ranks == 1 ? "" : "s", ranks);
}

bool dp_attempt_is_plausible(const struct dp_attempt *attempt, int ranks, struct dp_error *error)
{
    if (attempt->is_aggregated)
        return true;
    if (!dp_attempt_has_ranks(attempt, ranks, error))
        return false;
    if (attempt->parities > 0 || attempt->parts[DP_TIER_LOCAL] + attempt->parts[DP_TIER_SHARED] >= ranks)
        return true;
    return DP_FAIL(error, "it is incomplete: of %d part%s, scratch has %d and persistent %d", ranks,
                   ranks == 1 ? "" : "s", attempt->parts[DP_TIER_LOCAL], attempt->parts[DP_TIER_SHARED]);
}
