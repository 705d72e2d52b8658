/* Parity files: a header that describes every part of the set, and then the blocks that one
 * member holds. */
#pragma once

#include "checkpoint/erasure/code.h"
#include "checkpoint/format/part.h"

struct dp_set_member {
    uint64_t rank, size, crc;
};

/* A set's parts of one attempt. It gives a lost member all that its seal held. */
struct dp_set_manifest {
    struct dp_code code;
    struct dp_set_member members[DP_MOST_MEMBERS];
};

/* The bytes of a manifest that are in use. */
size_t dp_set_manifest_size(struct dp_code code);

uint64_t dp_chunk_size(const struct dp_set_manifest *manifest, int member);

/* That of the stripe's longest chunk. The others count as padded with zeros. */
uint64_t dp_stripe_size(const struct dp_set_manifest *manifest, int stripe);

/* Where in its parity file a member keeps the block at `position`; for one past the last, the file's size. */
uint64_t dp_block_offset(const struct dp_set_manifest *manifest, int member, int position);

/* Completes a file whose blocks have been written. `crcs` has one for each block. */
bool dp_parity_finish(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                      const struct dp_set_manifest *manifest, int member, const uint64_t *crcs,
                      struct dp_error *error);

/* Reads the header of a part's parity file and, if `checks_blocks`, all the rest. */
enum dp_finding dp_parity_read(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                               bool checks_blocks, struct dp_set_manifest *manifest, struct dp_error *error);
