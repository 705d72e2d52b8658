#include "checkpoint/foreign.h"

#include "checkpoint/regions.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static bool check_layout(const struct dp_depot *depot, const struct dp_pass *pass, bool expects_regions,
                         struct dp_error *error)
{
    struct dp_stream input;
    if (!dp_stream_open(&input, depot, pass->from, DP_ACCESS_READ, dp_plain_weight(depot), error))
        return false;
    input.offset = pass->offset;
    struct dp_regions table;
    const enum dp_layout layout = dp_regions_read_table(&input, pass->size, &table, error);
    dp_regions_clear(&table);
    dp_stream_close(&input);
    return layout == DP_LAYOUT_REGIONS || (layout == DP_LAYOUT_OTHER && !expects_regions) ||
           DP_FAIL_WITHIN(error, "%s is damaged", pass->from->path);
}

static bool verify(const struct dp_depot *depot, struct dp_rank_part *part, struct dp_pass pass,
                   bool expects_regions, struct dp_error *error)
{
    part->size = pass.size;
    pass.weight = dp_part_weight(depot, pass.size);
    if (!depot->has_checksums)
        return check_layout(depot, &pass, expects_regions, error) &&
               dp_run_pass(depot, pass, &part->crc, error);
    struct dp_digest stored, actual;
    const struct dp_location checksum = dp_locate(depot, DP_TIER_SHARED, part, DP_FILE_SHA);
    pass.digest = &actual;
    return dp_depot_read(depot, &checksum, 0, &stored, sizeof stored, error) &&
           dp_run_pass(depot, pass, &part->crc, error) &&
           (memcmp(&stored, &actual, sizeof stored) == 0 ||
            DP_FAIL(error, "%s is damaged: its SHA-256 checksum is wrong", pass.from->path));
}

enum dp_finding dp_foreign_verify(const struct dp_depot *depot, enum dp_tier tier, struct dp_rank_part *part,
                                  bool expects_regions, struct dp_location *data, struct dp_error *error)
{
    *data = dp_locate(depot, tier, part, DP_FILE_DATA);
    const int64_t size = dp_depot_size(depot, data);
    if (size < 0) {
        dp_error_set(error, "no %s copy", dp_level_name(dp_level_of(tier)));
        return DP_MISSING;
    }
    const struct dp_pass pass = {.from = data, .size = (uint64_t)size};
    return verify(depot, part, pass, expects_regions, error) ? DP_FOUND : DP_DAMAGED;
}

/* The index has the aggregate's name, in `meta`. It holds the number of ranks and then the offset of each. */
static bool read_index(const struct dp_depot *depot, const struct dp_rank_part *part, uint64_t entry,
                       uint64_t *value, struct dp_error *error)
{
    if (!depot->meta)
        return DP_FAIL(error, "it is aggregated, and no 'meta' directory is set to hold its index");
    struct dp_depot meta = *depot;
    meta.directories[DP_TIER_SHARED] = depot->meta;
    const struct dp_location index = dp_locate(&meta, DP_TIER_SHARED, part, DP_FILE_AGGREGATE);
    return dp_depot_read(depot, &index, entry * sizeof *value, value, sizeof *value, error);
}

bool dp_aggregate_ranks(const struct dp_depot *depot, const struct dp_rank_part *part, int *ranks,
                        struct dp_error *error)
{
    uint64_t count;
    if (!read_index(depot, part, 0, &count, error))
        return false;
    if (count == 0 || count > INT_MAX)
        return DP_FAIL(error, "the index of its aggregated file is damaged");
    *ranks = (int)count;
    return true;
}

static bool find_in_aggregate(const struct dp_depot *depot, const struct dp_rank_part *part,
                              struct dp_pass *pass, struct dp_error *error)
{
    int ranks;
    if (!dp_aggregate_ranks(depot, part, &ranks, error))
        return false;
    if (ranks != part->ranks)
        return DP_FAIL(error, "it was written by %d ranks, and this job has %d", ranks, part->ranks);
    const int64_t size = dp_depot_size(depot, pass->from);
    const uint64_t entry = 1 + (uint64_t)part->owner;
    uint64_t end = (uint64_t)size;
    if (!read_index(depot, part, entry, &pass->offset, error) ||
        (entry < (uint64_t)ranks && !read_index(depot, part, entry + 1, &end, error)))
        return false;
    pass->size = end - pass->offset;
    return (size >= 0 && pass->offset <= end && end <= (uint64_t)size) ||
           DP_FAIL(error, "%s is damaged: it does not fit its index", pass->from->path);
}

enum dp_finding dp_aggregate_verify(const struct dp_depot *depot, struct dp_rank_part *part,
                                    bool expects_regions, const struct dp_location *copy,
                                    struct dp_error *error)
{
    const struct dp_location aggregate = dp_locate(depot, DP_TIER_SHARED, part, DP_FILE_AGGREGATE);
    struct dp_pass pass = {.from = &aggregate, .to = copy};
    return find_in_aggregate(depot, part, &pass, error) && verify(depot, part, pass, expects_regions, error)
               ? DP_FOUND
               : DP_DAMAGED;
}
