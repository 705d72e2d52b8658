/* Which files go once an attempt is whole on all ranks. Deciding is apart from doing, so that an async flush
 * can do the work in the background. */
#pragma once

#include "checkpoint/storage/catalog.h"

/* Something to do to this rank's files of one attempt, in this order. */
struct dp_cleanup {
    enum dp_tier tier;
    struct dp_rank_part part;
    bool needs_reading; /* another run wrote it, so it stays if its seal cannot be read */
    bool publishes;
    bool removes_published, removes_checksum, removes_attempt;
};

struct dp_cleanups {
    struct dp_cleanup *items;
    size_t count;
};

/* Records that `part`'s attempt is whole in the tier, and plans the removal of what that makes needless:
 * other attempts at its version, and versions below the `limit` highest whole ones (0 for no limit). */
void dp_plan_pruning(struct dp_catalog *catalog, enum dp_tier tier, const struct dp_rank_part *part,
                     int limit, struct dp_heap *heap, struct dp_cleanups *cleanups);

/* Data removed from scratch becomes the next draft: overwriting a file is cheaper than growing a new one. */
void dp_run_cleanups(const struct dp_checkpoint_dirs *dirs, const struct dp_cleanups *cleanups);

void dp_cleanups_clear(struct dp_cleanups *cleanups);
