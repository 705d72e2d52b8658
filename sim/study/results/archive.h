/* A study's results.csv, results.json and report.html. The second says enough to stand without the scenario's
 * file, which is how shards are joined. */
#pragma once

#include "study/results/recipe.h"

/* What went into a study, and how to repeat its runs. */
struct dp_provenance {
    const char *fingerprint; /* the same for all shards of a study, and for no other */
    struct dp_recipe recipe;
    json_t *reads; /* as dp_reads_join gathers them */
};

/* Sees that dp_archive_write can, so that a long study does not find out at its end. Refuses a directory
 * whose results Doppel did not write, and moves those of a scenario of another name aside. */
bool dp_archive_prepare(const struct dp_scenario *scenario, const char *directory, struct dp_error *error);

/* For when they are outdated: should the study be cut short, they would pass for its results. */
void dp_archive_remove(struct dp_heap *heap, const char *directory);

/* Writes the rows that there are, and the page if that is all. */
bool dp_archive_write(const struct dp_results *results, struct dp_provenance provenance,
                      const char *directory, struct dp_error *error);

/* Joins shards, and prints and writes what the whole study would have. Returns as dp_whatif_run does. */
int dp_archive_merge(struct dp_heap *heap, struct dp_words shards, const char *directory);
