/* The `corrupt` fault, which its victim carries out. */
#pragma once

#include "checkpoint/storage/directories.h"

/* A part counts as stored once its flush, if it has one, has read it: the fault is decay, not a
 * failed write. */
enum dp_moment { DP_MOMENT_STORED, DP_MOMENT_RESTORING, DP_MOMENT_TIMED };

/* Whether a fault's time has come, and it has yet to find a copy. */
bool dp_is_corruption_late(struct dp_process *self, const bool *fired);

/* Damages this rank's copies of `part` for each fault that waits for the moment, and whose level has a copy
 * that the store lets it damage. `fired` has a flag for each of the job's triggers. */
void dp_corrupt_if_due(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                       enum dp_moment moment, bool *fired);
