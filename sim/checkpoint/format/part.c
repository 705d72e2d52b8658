#include "checkpoint/format/part.h"

#include "base/hash.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

enum { FORMAT = 1 };

static const char SEAL_MAGIC[8] = "DOPLSEAL";

struct seal {
    struct dp_stamp stamp;
    uint64_t size, crc;
    uint64_t own_crc; /* of the fields above */
};

static_assert(sizeof(struct seal) == 56, "a seal is stored as it lies in memory");

struct dp_stamp dp_stamp_of(const char magic[8], const struct dp_rank_part *part)
{
    struct dp_stamp stamp = {
        .format = FORMAT,
        .owner = part->owner,
        .version = part->version,
        .ranks = part->ranks,
        .attempt = part->attempt,
    };
    memcpy(stamp.magic, magic, sizeof stamp.magic);
    return stamp;
}

enum dp_finding dp_check_stamp(const struct dp_stamp *stamp, const char magic[8],
                               const struct dp_rank_part *part, const struct dp_location *file,
                               struct dp_error *error)
{
    const struct dp_stamp expected = dp_stamp_of(magic, part);
    if (memcmp(stamp->magic, magic, sizeof stamp->magic) == 0 && stamp->format > FORMAT)
        return DP_FINDING(DP_UNREADABLE, error, "%s has format %" PRIu32 ", and this release reads format %d",
                          file->path, stamp->format, FORMAT);
    return memcmp(stamp, &expected, sizeof expected) == 0
               ? DP_FOUND
               : DP_FINDING(DP_DAMAGED, error, "%s is damaged", file->path);
}

uint64_t dp_part_fingerprint(const struct dp_rank_part *part)
{
    return dp_hash_mix(dp_hash_add(dp_hash_add(dp_hash_add(0, part->owner), part->size), part->crc));
}

static uint64_t crc_of_seal(const struct seal *seal)
{
    return dp_crc(0, seal, offsetof(struct seal, own_crc));
}

bool dp_part_seal(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier, const struct dp_rank_part *part,
                  struct dp_error *error)
{
    struct seal seal = {.stamp = dp_stamp_of(SEAL_MAGIC, part), .size = part->size, .crc = part->crc};
    seal.own_crc = crc_of_seal(&seal);
    const struct dp_location staged = dp_locate(dirs, tier, part, DP_FILE_STAGED_DATA);
    dp_store_of(dirs)->set_checksum(dp_client_of(dirs, staged.tier, 0), staged.path, part->crc);
    const struct dp_location file = dp_locate(dirs, tier, part, DP_FILE_SEAL);
    return dp_dirs_write(dirs, &file, &seal, sizeof seal, error);
}

bool dp_part_adopt_draft(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                         struct dp_error *error)
{
    const struct dp_location draft = dp_locate(dirs, DP_TIER_LOCAL, part, DP_FILE_DRAFT);
    const struct dp_location staged = dp_locate(dirs, DP_TIER_LOCAL, part, DP_FILE_STAGED_DATA);
    return dp_dirs_rename(dirs, &draft, &staged, error) && dp_part_seal(dirs, DP_TIER_LOCAL, part, error);
}

bool dp_part_publish(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                     const struct dp_rank_part *part, enum dp_file_kind kind, struct dp_error *error)
{
    const bool is_data = kind == DP_FILE_STAGED_DATA;
    const struct dp_location staged = dp_locate(dirs, tier, part, kind);
    const struct dp_location published = dp_locate(dirs, tier, part, is_data ? DP_FILE_DATA : DP_FILE_SHA);
    return dp_dirs_rename(dirs, &staged, &published, error) &&
           (staged.tier == DP_TIER_LOCAL ||
            dp_dirs_sync(dirs, is_data ? dirs->paths[tier] : dirs->meta, error));
}

static enum dp_finding read_seal(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file,
                                 size_t size, struct dp_rank_part *part, struct dp_error *error)
{
    struct seal seal = {0};
    if (!dp_dirs_read(dirs, file, 0, &seal, size < sizeof seal ? size : sizeof seal, error))
        return DP_UNREADABLE;
    const enum dp_finding finding = dp_check_stamp(&seal.stamp, SEAL_MAGIC, part, file, error);
    if (finding != DP_FOUND)
        return finding;
    if (seal.own_crc != crc_of_seal(&seal))
        return DP_FINDING(DP_DAMAGED, error, "%s is damaged", file->path);
    part->size = seal.size;
    part->crc = seal.crc;
    return DP_FOUND;
}

enum dp_finding dp_part_find(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                             struct dp_rank_part *part, struct dp_location *data, struct dp_error *error)
{
    int64_t size, seal_size = -1;
    *data = dp_locate(dirs, tier, part, DP_FILE_STAGED_DATA);
    if (!dp_dirs_size(dirs, data, &size, error))
        return DP_UNREADABLE;
    if (size < 0) {
        *data = dp_locate(dirs, tier, part, DP_FILE_DATA);
        if (!dp_dirs_size(dirs, data, &size, error))
            return DP_UNREADABLE;
    }
    const struct dp_location seal = dp_locate(dirs, tier, part, DP_FILE_SEAL);
    if (size >= 0 && !dp_dirs_size(dirs, &seal, &seal_size, error))
        return DP_UNREADABLE;
    if (seal_size < 0)
        return DP_FINDING(DP_MISSING, error, "no %s copy", dp_level_name(dp_level_of(tier)));
    const enum dp_finding finding = read_seal(dirs, &seal, (size_t)seal_size, part, error);
    if (finding != DP_FOUND || (uint64_t)size == part->size)
        return finding;
    return DP_FINDING(DP_DAMAGED, error, "%s is damaged: it has %" PRId64 " bytes, not %" PRIu64, data->path,
                      size, part->size);
}

bool dp_part_is_readable(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                         const struct dp_rank_part *part, struct dp_error *error)
{
    struct dp_rank_part found = *part;
    struct dp_location data;
    return dp_part_find(dirs, tier, &found, &data, error) != DP_UNREADABLE;
}

enum dp_finding dp_part_check(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                              struct dp_pass pass, struct dp_error *error)
{
    uint64_t crc;
    pass.size = part->size;
    pass.weight = dp_part_weight(dirs, part->size);
    if (!dp_run_pass(dirs, pass, &crc, error))
        return DP_UNREADABLE;
    return crc == part->crc
               ? DP_FOUND
               : DP_FINDING(DP_DAMAGED, error, "%s is damaged: its checksum is wrong", pass.from->path);
}

void dp_part_remove(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier, const struct dp_rank_part *part)
{
    if (part->attempt == DP_FOREIGN)
        return;
    /* The seal goes before the staged data, or it would claim another attempt's published file. */
    static const enum dp_file_kind kinds[] = {DP_FILE_SEAL, DP_FILE_STAGED_DATA, DP_FILE_PARITY,
                                              DP_FILE_FLUSH_DUE, DP_FILE_STAGED_SHA};
    for (size_t i = 0; i < DP_COUNT_OF(kinds); i++) {
        const bool is_local_only = kinds[i] == DP_FILE_PARITY || kinds[i] == DP_FILE_FLUSH_DUE;
        if (kinds[i] == DP_FILE_STAGED_SHA ? tier == DP_TIER_LOCAL || !dirs->meta
                                           : is_local_only && tier != DP_TIER_LOCAL)
            continue;
        const struct dp_location file = dp_locate(dirs, tier, part, kinds[i]);
        dp_dirs_remove(dirs, &file);
    }
}
