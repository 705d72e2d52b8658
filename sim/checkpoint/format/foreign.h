/* Parts that no seal claims: VeloC wrote them, or their seals are lost. The best witness that a file has must
 * vouch for it: its SHA-256 file, else the CRC that it carries, else its layout. */
#pragma once

#include "checkpoint/format/part.h"

struct dp_foreign_check {
    bool expects_regions; /* so a file of another layout is damaged, unless a checksum says otherwise */
    bool has_checksum;    /* set if more than its layout vouched for the file */
};

/* As dp_part_find followed by dp_part_check. */
enum dp_finding dp_foreign_verify(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                                  struct dp_rank_part *part, struct dp_foreign_check *check,
                                  struct dp_location *data, struct dp_error *error);

/* How many ranks wrote the part's version as one aggregated file. */
bool dp_aggregate_ranks(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part, int *ranks,
                        struct dp_error *error);

/* As dp_foreign_verify, for a part inside an aggregated file. Unless `copy` is null, the part is
 * put there. */
enum dp_finding dp_aggregate_verify(const struct dp_checkpoint_dirs *dirs, struct dp_rank_part *part,
                                    struct dp_foreign_check *check, const struct dp_location *copy,
                                    struct dp_error *error);
