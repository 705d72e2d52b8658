/* Parts that VeloC wrote. They have no seal, so their layout and any SHA-256 file must vouch for them. */
#pragma once

#include "checkpoint/part.h"

/* As dp_part_find followed by dp_part_check. With `expects_regions`, a file of another layout is damaged
 * unless its SHA-256 is right. */
enum dp_finding dp_foreign_verify(const struct dp_depot *depot, enum dp_tier tier, struct dp_rank_part *part,
                                  bool expects_regions, struct dp_location *data, struct dp_error *error);

/* How many ranks wrote the part's version as one aggregated file. */
bool dp_aggregate_ranks(const struct dp_depot *depot, const struct dp_rank_part *part, int *ranks,
                        struct dp_error *error);

/* As dp_foreign_verify, for a part inside an aggregated file. Unless `copy` is null, the part is
 * put there. */
enum dp_finding dp_aggregate_verify(const struct dp_depot *depot, struct dp_rank_part *part,
                                    bool expects_regions, const struct dp_location *copy,
                                    struct dp_error *error);
