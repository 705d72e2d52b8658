/* report.html: a study's answer and its evidence, in one file that runs no script and fetches nothing. It is
 * a function of the results alone. */
#pragma once

#include "study/results/recipe.h"

/* Every row must be there. */
bool dp_page_write(const struct dp_results *results, struct dp_recipe recipe, const char *path,
                   struct dp_error *error);
