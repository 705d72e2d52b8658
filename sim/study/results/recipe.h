/* The command that repeats one run of a study. */
#pragma once

#include "study/results/results.h"

struct dp_recipe {
    const char
        *command;   /* what all runs' commands begin with, quoted for a shell, in UTF-8; null if unknown */
    bool sets_seed; /* --set can pick a run's seed; otherwise --shard has to */
};

struct dp_recipe dp_recipe_of(const struct dp_scenario *scenario, struct dp_words overrides, bool is_live);

/* It puts its results in a directory of their own. */
const char *dp_recipe_for_row(struct dp_recipe recipe, const struct dp_results *results, size_t row);
