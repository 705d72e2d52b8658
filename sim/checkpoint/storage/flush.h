/* What follows a commit in scratch: pruning the persistent directory, copying the part there, and writing its
 * SHA-256. It sends no message, so it can run in the background. */
#pragma once

#include "checkpoint/storage/prune.h"

struct dp_flush {
    struct dp_checkpoint_dirs dirs;
    struct dp_cleanups cleanups; /* left from earlier flushes, and done first */
    struct dp_rank_part part;
    struct dp_location source;
    bool copies;
    bool is_resumed;   /* after a restart, so the copy may be there already */
    bool stays_staged; /* the copy must not replace another attempt's until all ranks have theirs */
    char *original;    /* null, or where the program wants a copy of a file that it routed */
    bool *fired;       /* see dp_corrupt_if_due */

    bool has_failed;
    struct dp_error error;
};

/* A dp_work, whose argument is a struct dp_flush. */
void dp_run_flush(void *argument, struct dp_heap *heap);
