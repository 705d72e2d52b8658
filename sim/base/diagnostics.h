/* What Doppel said about a run, as data: whoever starts a run names a log in DP_DIAGNOSTICS_VARIABLE. */
#pragma once

#include "base/text/text.h"

struct dp_diagnostics {
    const char *cause; /* the last error or verdict */
    const char *error; /* the last error, or null: it explains a program that gave up when a call failed */
    struct dp_words warnings;
};

/* Reads a log and removes it. */
struct dp_diagnostics dp_diagnostics_collect(struct dp_heap *heap, const char *path);
