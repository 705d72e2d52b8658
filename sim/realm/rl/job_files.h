/* What must be known of live jobs' files for longer than their ranks live: which ones each job wrote, and the
 * locks that it holds. The launcher keeps this, or a program that was started bare. */
#pragma once

#include "base/map.h"
#include "realm/control.h"

struct dp_job_files {
    struct dp_map written, lock_files; /* by the hash of the job and the path */
};

void dp_job_files_init(struct dp_job_files *files, struct dp_heap *heap);

/* Takes a DP_CONTROL_WROTE from a rank on `host`. A renamed file is the job's if it was under its old name.
 */
void dp_job_files_note(struct dp_job_files *files, uint64_t job, int host, const struct dp_control *message);

static inline bool dp_job_files_answers(enum dp_control_kind kind)
{
    return kind == DP_CONTROL_HAS_WRITTEN || kind == DP_CONTROL_LOCK;
}

struct dp_control dp_job_files_answer(struct dp_job_files *files, uint64_t job,
                                      const struct dp_control *question);

/* Removes the node-local files that were written on the host. */
void dp_job_files_crash(struct dp_job_files *files, int host);

/* The job is over: its locks are released, and no fault touches its files any more. */
void dp_job_files_forget(struct dp_job_files *files, uint64_t job);
