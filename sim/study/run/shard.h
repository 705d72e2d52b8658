/* One of several equal parts of a study, for a batch system to run. */
#pragma once

#include "base/text/text.h"

/* It has the rows that leave `index` when divided by `count`, so that each gets its share of the
 * slow points. */
struct dp_shard {
    int index, count; /* a count of 0 is the whole study */
    bool asks_slurm;  /* which is still to give both */
};

/* "I/N", where 0/N is N/N so that either way of counting covers a study; or "slurm" for this task of a job
 * array. */
bool dp_shard_parse(const char *text, struct dp_shard *shard, struct dp_error *error);

/* Makes the shard that of this task of a job array. `directory` remembers the array, so that tasks which are
 * submitted again without the rest keep their shards. */
bool dp_shard_ask_slurm(struct dp_shard *shard, struct dp_heap *heap, const char *directory,
                        struct dp_error *error);
