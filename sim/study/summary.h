/* A study's answer, for people. */
#pragma once

#include "study/results.h"

/* On standard output: a table with a line for each point, and which point is best. Only a point whose runs
 * all completed can be. Returns the exit status: 1 if there is none. */
int dp_summary_conclude(const struct dp_results *results, const char *directory);
