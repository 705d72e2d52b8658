/* Tells whether a trial is the same as one that ran before. Files count by their contents and not by their
 * place, so the answer holds on another machine. */
#pragma once

#include "base/map.h"
#include "study/scenario/trial.h"

/* Saves reading any file twice. Start with only the map's heap. */
struct dp_known_files {
    struct dp_map hashes;
    const char *changed; /* one that is no longer as it was at first, or null */
};

/* Covers the settings other than the seed and the files that they name, the programs and their libraries, the
 * inputs, and Doppel itself. */
uint64_t dp_trial_fingerprint(const struct dp_trial *trial, struct dp_known_files *known);

/* Zero for what is no file, or cannot be read. */
uint64_t dp_hash_contents(const char *path);
