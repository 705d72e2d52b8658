#include "checkpoint/format/foreign.h"

#include "checkpoint/format/table.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static enum dp_finding verify_by_layout(const struct dp_checkpoint_dirs *dirs, struct dp_rank_part *part,
                                        struct dp_pass pass, bool expects_regions, struct dp_error *error)
{
    struct dp_stream input;
    if (!dp_stream_open(&input, dirs, pass.from, DP_ACCESS_READ, dp_plain_weight(dirs), error))
        return DP_UNREADABLE;
    input.offset = pass.offset;
    struct dp_table table;
    const enum dp_region_format format = dp_table_read(&input, pass.size, &table, error);
    dp_table_clear(&table);
    dp_stream_close(&input);
    if (format == DP_REGION_FORMAT_TORN || (format == DP_REGION_FORMAT_OTHER && expects_regions)) {
        dp_error_prefix(error, "%s is damaged", pass.from->path);
        return DP_DAMAGED;
    }
    return format != DP_REGION_FORMAT_UNREADABLE && dp_run_pass(dirs, pass, &part->crc, error)
               ? DP_FOUND
               : DP_UNREADABLE;
}

/* DP_MISSING if there is no SHA-256 file. */
static enum dp_finding verify_by_sha(const struct dp_checkpoint_dirs *dirs, struct dp_rank_part *part,
                                     struct dp_pass pass, struct dp_error *error)
{
    struct dp_digest stored, actual;
    const struct dp_location checksum = dp_locate(dirs, DP_TIER_SHARED, part, DP_FILE_SHA);
    int64_t size;
    if (!dp_dirs_size(dirs, &checksum, &size, error))
        return DP_UNREADABLE;
    if (size < 0)
        return DP_FINDING(DP_MISSING, error, "'chksum' is true, and %s is missing", checksum.path);
    if ((uint64_t)size < sizeof stored)
        return DP_FINDING(DP_DAMAGED, error, "%s is damaged", checksum.path);
    pass.digest = &actual;
    if (!dp_dirs_read(dirs, &checksum, 0, &stored, sizeof stored, error) ||
        !dp_run_pass(dirs, pass, &part->crc, error))
        return DP_UNREADABLE;
    return memcmp(&stored, &actual, sizeof stored) == 0
               ? DP_FOUND
               : DP_FINDING(DP_DAMAGED, error, "%s is damaged: its SHA-256 checksum is wrong",
                            pass.from->path);
}

static enum dp_finding verify(const struct dp_checkpoint_dirs *dirs, struct dp_rank_part *part,
                              struct dp_pass pass, struct dp_foreign_check *check, struct dp_error *error)
{
    part->size = pass.size;
    pass.weight = dp_part_weight(dirs, pass.size);
    check->has_checksum = true;
    const enum dp_finding finding = dirs->has_checksums ? verify_by_sha(dirs, part, pass, error) : DP_MISSING;
    if (finding != DP_MISSING)
        return finding;
    if (dp_store_of(dirs)->get_checksum(dp_client_of(dirs, pass.from->tier, 0), pass.from->path, &part->crc))
        return dp_part_check(dirs, part, pass, error);
    check->has_checksum = false;
    return dirs->expects_checksums ? DP_DAMAGED
                                   : verify_by_layout(dirs, part, pass, check->expects_regions, error);
}

enum dp_finding dp_foreign_verify(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                                  struct dp_rank_part *part, struct dp_foreign_check *check,
                                  struct dp_location *data, struct dp_error *error)
{
    *data = dp_locate(dirs, tier, part, DP_FILE_DATA);
    int64_t size;
    if (!dp_dirs_size(dirs, data, &size, error))
        return DP_UNREADABLE;
    if (size < 0)
        return DP_FINDING(DP_MISSING, error, "no %s copy", dp_level_name(dp_level_of(tier)));
    return verify(dirs, part, (struct dp_pass){.from = data, .size = (uint64_t)size}, check, error);
}

/* The index has the aggregate's name, in `meta`. It holds the number of ranks and then the offset of each. */
static enum dp_finding read_index(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                                  uint64_t entry, uint64_t *value, struct dp_error *error)
{
    if (!dirs->meta)
        return DP_FINDING(DP_UNREADABLE, error,
                          "it is aggregated, and no 'meta' directory is set to hold its index");
    struct dp_checkpoint_dirs meta = *dirs;
    meta.paths[DP_TIER_SHARED] = dirs->meta;
    const struct dp_location index = dp_locate(&meta, DP_TIER_SHARED, part, DP_FILE_AGGREGATE);
    int64_t size;
    if (!dp_dirs_size(dirs, &index, &size, error))
        return DP_UNREADABLE;
    if (size < (int64_t)((entry + 1) * sizeof *value))
        return DP_FINDING(DP_DAMAGED, error, "its index %s is %s", index.path,
                          size < 0 ? "missing" : "damaged");
    return dp_dirs_read(dirs, &index, entry * sizeof *value, value, sizeof *value, error) ? DP_FOUND
                                                                                          : DP_UNREADABLE;
}

static enum dp_finding count_ranks(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                                   int *ranks, struct dp_error *error)
{
    uint64_t count;
    const enum dp_finding finding = read_index(dirs, part, 0, &count, error);
    if (finding != DP_FOUND)
        return finding;
    if (count == 0 || count > INT_MAX)
        return DP_FINDING(DP_DAMAGED, error, "the index of its aggregated file is damaged");
    *ranks = (int)count;
    return DP_FOUND;
}

bool dp_aggregate_ranks(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part, int *ranks,
                        struct dp_error *error)
{
    return count_ranks(dirs, part, ranks, error) == DP_FOUND;
}

static enum dp_finding find_in_aggregate(const struct dp_checkpoint_dirs *dirs,
                                         const struct dp_rank_part *part, struct dp_pass *pass,
                                         struct dp_error *error)
{
    int ranks;
    enum dp_finding finding = count_ranks(dirs, part, &ranks, error);
    if (finding != DP_FOUND)
        return finding;
    if (ranks != part->ranks)
        return DP_FINDING(DP_DAMAGED, error, "it was written by %d ranks, and this job has %d", ranks,
                          part->ranks);
    int64_t size;
    if (!dp_dirs_size(dirs, pass->from, &size, error))
        return DP_UNREADABLE;
    const uint64_t entry = 1 + (uint64_t)part->owner;
    uint64_t end = (uint64_t)size;
    finding = read_index(dirs, part, entry, &pass->offset, error);
    if (finding == DP_FOUND && entry < (uint64_t)ranks)
        finding = read_index(dirs, part, entry + 1, &end, error);
    pass->size = end - pass->offset;
    if (finding != DP_FOUND || (size >= 0 && pass->offset <= end && end <= (uint64_t)size))
        return finding;
    return DP_FINDING(DP_DAMAGED, error, "%s is damaged: it does not fit its index", pass->from->path);
}

enum dp_finding dp_aggregate_verify(const struct dp_checkpoint_dirs *dirs, struct dp_rank_part *part,
                                    struct dp_foreign_check *check, const struct dp_location *copy,
                                    struct dp_error *error)
{
    const struct dp_location aggregate = dp_locate(dirs, DP_TIER_SHARED, part, DP_FILE_AGGREGATE);
    struct dp_pass pass = {.from = &aggregate, .to = copy};
    const enum dp_finding finding = find_in_aggregate(dirs, part, &pass, error);
    return finding == DP_FOUND ? verify(dirs, part, pass, check, error) : finding;
}
