/* Tells whether a trial is the same as one that ran before. Files count by their contents and not by their
 * place, so the answer holds on another machine. */
#pragma once

#include "base/map.h"
#include "study/trial.h"

/* Covers the settings and the files that they name, the programs and their libraries, the inputs, and Doppel
 * itself. `known` starts empty, and saves reading any file twice. */
uint64_t dp_trial_fingerprint(const struct dp_trial *trial, struct dp_map *known);
