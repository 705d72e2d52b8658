#include "checkpoint/erasure/parity.h"

#include <assert.h>

static const char PARITY_MAGIC[8] = "DOPLPRTY";

/* Stored as far as its roster is in use. */
struct header {
    struct dp_stamp stamp;
    uint64_t own_crc;    /* of what follows, up to the blocks */
    uint64_t blocks_crc; /* of the list of the blocks' CRCs */
    struct dp_roster roster;
};

static_assert(offsetof(struct header, roster.members) == 64, "a header is stored as it lies in memory");

size_t dp_roster_size(struct dp_code code)
{
    return offsetof(struct dp_roster, members) + (size_t)code.members * sizeof(struct dp_member);
}

static size_t header_size(struct dp_code code)
{
    return offsetof(struct header, roster) + dp_roster_size(code);
}

static uint64_t crc_of_header(const struct header *header)
{
    const size_t start = offsetof(struct header, blocks_crc);
    return dp_crc(0, (const char *)header + start, header_size(header->roster.code) - start);
}

int dp_roster_index(const struct dp_roster *roster, uint64_t rank)
{
    for (int member = 0; member < roster->code.members; member++)
        if (roster->members[member].rank == rank)
            return member;
    return -1;
}

uint64_t dp_chunk_size(const struct dp_roster *roster, int member)
{
    const uint64_t chunks = (uint64_t)roster->code.data;
    return (roster->members[member].size + chunks - 1) / chunks;
}

uint64_t dp_stripe_size(const struct dp_roster *roster, int stripe)
{
    uint64_t longest = 0;
    for (int position = 0; position < roster->code.data; position++) {
        const uint64_t size = dp_chunk_size(roster, dp_code_holder(roster->code, stripe, position));
        longest = size > longest ? size : longest;
    }
    return longest;
}

uint64_t dp_block_offset(const struct dp_roster *roster, int member, int position)
{
    uint64_t offset = header_size(roster->code);
    for (int earlier = roster->code.data; earlier < position; earlier++)
        offset += dp_stripe_size(roster, dp_code_stripe(roster->code, member, earlier));
    return offset;
}

static uint64_t crc_of_blocks(struct dp_code code, const uint64_t *crcs)
{
    return dp_crc(0, crcs, (size_t)code.parity * sizeof *crcs);
}

bool dp_parity_finish(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                      const struct dp_roster *roster, int member, const uint64_t *crcs,
                      struct dp_error *error)
{
    struct header header = {.stamp = dp_stamp_of(PARITY_MAGIC, part),
                            .blocks_crc = crc_of_blocks(roster->code, crcs),
                            .roster = *roster};
    header.own_crc = crc_of_header(&header);
    const uint64_t size = dp_block_offset(roster, member, dp_code_width(roster->code));
    const struct dp_location file = dp_locate(dirs, DP_TIER_LOCAL, part, DP_FILE_PARITY);
    return dp_dirs_patch(dirs, &file, 0, &header, header_size(roster->code), size, error);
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
    const struct dp_roster *roster = &header->roster;
    const bool is_sound = dp_code_is_valid(roster->code) && header->own_crc == crc_of_header(header);
    const int member = is_sound ? dp_roster_index(roster, part->owner) : -1;
    return (member >= 0 && dp_block_offset(roster, member, dp_code_width(roster->code)) == size)
               ? DP_FOUND
               : DP_FINDING(DP_DAMAGED, error, "%s is damaged", file->path);
}

static enum dp_finding check_blocks(const struct dp_checkpoint_dirs *dirs, const struct dp_location *file,
                                    const struct header *header, struct dp_error *error)
{
    const struct dp_roster *roster = &header->roster;
    const int member = dp_roster_index(roster, header->stamp.owner);
    struct dp_pass pass = {.from = file, .weight = dp_part_weight(dirs, roster->members[member].size)};
    uint64_t crcs[DP_MOST_MEMBERS];
    for (int block = 0; block < roster->code.parity; block++) {
        pass.offset = dp_block_offset(roster, member, roster->code.data + block);
        pass.size = dp_block_offset(roster, member, roster->code.data + block + 1) - pass.offset;
        if (!dp_run_pass(dirs, pass, &crcs[block], error))
            return DP_UNREADABLE;
    }
    return crc_of_blocks(roster->code, crcs) == header->blocks_crc
               ? DP_FOUND
               : DP_FINDING(DP_DAMAGED, error, "%s is damaged: its checksum is wrong", file->path);
}

enum dp_finding dp_parity_read(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                               bool checks_blocks, struct dp_roster *roster, struct dp_error *error)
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
    *roster = header.roster;
    return finding;
}
