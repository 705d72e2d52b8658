/* A study's results.csv, results.json and report.html. The second says enough to stand without the scenario's
 * file, which is how shards are joined. */
#pragma once

#include "study/recipe.h"

/* Whether dp_archive_write could, so that a long study does not find out at its end. */
bool dp_archive_check(const struct dp_scenario *scenario, const char *directory, struct dp_error *error);

/* Writes the rows that there are, and the page if that is all. `fingerprint` is the same for all shards of a
 * study, and for no other. */
bool dp_archive_write(const struct dp_results *results, const char *fingerprint, struct dp_recipe recipe,
                      const char *directory, struct dp_error *error);

/* Joins shards, and prints and writes what the whole study would have. Returns as dp_whatif_run does. */
int dp_archive_merge(struct dp_heap *heap, struct dp_words shards, const char *directory);
