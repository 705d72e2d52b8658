/* What a run read from outside its own directory: files, libraries, directories and variables. A stored
 * result stands only while all of that is as it was.
 *
 * A run's reads are a JSON object from names such as "file /data/deck" and "variable STEPS" to digests. */
#pragma once

#include "base/map.h"
#include "study/scenario/trial.h"

#include <jansson.h>

/* The present state of files, and the environment that a study was started with. */
struct dp_sources {
    struct dp_heap *heap;
    const char *place; /* the scenario's directory */
    struct dp_map variables, files;
};

struct dp_sources dp_sources_of(const struct dp_scenario *scenario);

/* Has the programs that this process starts from now on note their reads, where DP_READS_VARIABLE names a
 * log. */
void dp_reads_preload(struct dp_heap *heap);

/* Likewise for a job that sets LD_PRELOAD itself. */
void dp_reads_preload_job(struct dp_options *job);

/* From the log of a run that has ended. Null if the log does not tell, as that of a static program does not.
 */
json_t *dp_reads_collect(struct dp_sources *sources, const struct dp_trial *trial, const char *log);

/* The name of one that is no longer as it was, or null. */
const char *dp_reads_find_change(struct dp_sources *sources, json_t *reads);

/* Adds to `all` those of `reads` that must be the same in every run of a study, on whichever machine. Returns
 * the name of one that `all` holds with another digest or that changed during its run, or null. */
const char *dp_reads_join(json_t *all, json_t *reads);
