/* One of several equal parts of a study, for a batch system to run. */
#pragma once

#include "base/error.h"

/* It has the rows that leave `index` when divided by `count`, so that each gets its share of the
 * slow points. */
struct dp_shard {
    int index, count;
};

/* "I/N", where 0/N is N/N so that either way of counting covers a study; or "slurm" for this task of a job
 * array. */
bool dp_shard_parse(const char *text, struct dp_shard *shard, struct dp_error *error);
