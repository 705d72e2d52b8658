#include "checkpoint/erasure/parity.h"

#include <assert.h>

static const char PARITY_MAGIC[8] = "DOPLPRTY";

/* Stored as far as its manifest is in use. */
struct header {
    struct dp_stamp stamp;
    uint64_t own_crc;    /* of what follows, up to the blocks */
    uint64_t blocks_crc; /* of the list of the blocks' CRCs */
    struct dp_set_manifest manifest;
};

static_assert(offsetof(struct header, manifest.members) == 64, "a header is stored as it lies in memory");

size_t dp_set_manifest_size(struct dp_code code)
{
    return offsetof(struct dp_set_manifest, members) + (size_t)code.members * sizeof(struct dp_set_member);
}

static size_t header_size(struct dp_code code)
{
    return offsetof(struct header, manifest) + dp_set_manifest_size(code);
}

static uint64_t crc_of_header(const struct header *header)
{
    const size_t start = offsetof(struct header, blocks_crc);
    return dp_crc(0, (const char *)header + start, header_size(header->manifest.code) - start);
}

/* Or -1. */
static int index_of_rank(const struct dp_set_manifest *manifest, uint64_t rank)
{
    for (int member = 0; member < manifest->code.members; member++)
        if (manifest->members[member].rank == rank)
            return member;
    return -1;
}

uint64_t dp_chunk_size(const struct dp_set_manifest *manifest, int member)
{
    const uint64_t chunks = (uint64_t)manifest->code.data;
    return (manifest->members[member].size + chunks - 1) / chunks;
}

uint64_t dp_stripe_size(const struct dp_set_manifest *manifest, int stripe)
{
    uint64_t longest = 0;
    for (int position = 0; position < manifest->code.data; position++) {
        const uint64_t size = dp_chunk_size(manifest, dp_code_holder(manifest->code, stripe, position));
        longest = size > longest ? size : longest;
    }
    return longest;
}

uint64_t dp_block_offset(const struct dp_set_manifest *manifest, int member, int position)
{
    uint64_t offset = header_size(manifest->code);
    for (int earlier = manifest->code.data; earlier < position; earlier++)
        offset += dp_stripe_size(manifest, dp_code_stripe(manifest->code, member, earlier));
    return offset;
}

static uint64_t crc_of_blocks(struct dp_code code, const uint64_t *crcs)
{
    return dp_crc(0, crcs, (size_t)code.parity * sizeof *crcs);
}

bool dp_parity_finish(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                      const struct dp_set_manifest *manifest, int member, const uint64_t *crcs,
                      struct dp_error *error)
{
    struct header header = {.stamp = dp_stamp_of(PARITY_MAGIC, part),
                            .blocks_crc = crc_of_blocks(manifest->code, crcs),
                            .manifest = *manifest};
    header.own_crc = crc_of_header(&header);
    const uint64_t size = dp_block_offset(manifest, member, dp_code_width(manifest->code));
    const struct dp_location file = dp_locate(dirs, DP_TIER_LOCAL, part, DP_FILE_PARITY);
    return dp_dirs_patch(dirs, &file, 0, &header, header_size(manifest->code), size, error);
}

static enum dp_finding read_header(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file,
                                   uint64_t size, const struct dp_rank_part *part, struct header *header,
                                   struct dp_error *error)
{
    *header = (struct header){0};
    if (!dp_dirs_read(dirs, file, 0, header, size < sizeof *header ? size : sizeof *header, error))
        return DP_UNREADABLE;
    const enum dp_finding finding = dp_check_stamp(&header->stamp, PARITY_MAGIC, part, file, error);
    if (finding != DP_FOUND)
        return finding;
    const struct dp_set_manifest *manifest = &header->manifest;
    const bool is_sound = dp_code_is_valid(manifest->code) && header->own_crc == crc_of_header(header);
    const int member = is_sound ? index_of_rank(manifest, part->owner) : -1;
    return (member >= 0 && dp_block_offset(manifest, member, dp_code_width(manifest->code)) == size)
               ? DP_FOUND
               : DP_FINDING(DP_DAMAGED, error, "%s is damaged", file->path);
}

static enum dp_finding check_blocks(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file,
                                    const struct header *header, struct dp_error *error)
{
    const struct dp_set_manifest *manifest = &header->manifest;
    const int member = index_of_rank(manifest, header->stamp.owner);
    struct dp_pass pass = {.from = file, .weight = dp_part_weight(dirs, manifest->members[member].size)};
    uint64_t crcs[DP_MOST_MEMBERS];
    for (int block = 0; block < manifest->code.parity; block++) {
        pass.offset = dp_block_offset(manifest, member, manifest->code.data + block);
        pass.size = dp_block_offset(manifest, member, manifest->code.data + block + 1) - pass.offset;
        if (!dp_run_pass(dirs, pass, &crcs[block], error))
            return DP_UNREADABLE;
    }
    return crc_of_blocks(manifest->code, crcs) == header->blocks_crc
               ? DP_FOUND
               : DP_FINDING(DP_DAMAGED, error, "%s is damaged: its checksum is wrong", file->path);
}

enum dp_finding dp_parity_read(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                               bool checks_blocks, struct dp_set_manifest *manifest, struct dp_error *error)
{
    const struct dp_location file = dp_locate(dirs, DP_TIER_LOCAL, part, DP_FILE_PARITY);
    int64_t size;
    if (!dp_dirs_size(dirs, &file, &size, error))
        return DP_UNREADABLE;
    if (size < 0)
        return DP_FINDING(DP_MISSING, error, "no parity");
    struct header header;
    enum dp_finding finding = read_header(dirs, &file, (uint64_t)size, part, &header, error);
    if (finding == DP_FOUND && checks_blocks)
        finding = check_blocks(dirs, &file, &header, error);
    *manifest = header.manifest;
    return finding;
}
