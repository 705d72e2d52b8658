/* A study's answer, for people. */
#pragma once

#include "study/results.h"

/* On standard output: a table with a line for each point, and which point is best. Only a point whose runs
 * all completed can be. False if there is none. */
bool dp_summary_print(const struct dp_results *results);
