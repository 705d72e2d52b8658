/* What Doppel says about a run, as data. Whoever starts a run may name a log in the environment, and every
 * process of the run then adds its lines to it. So nothing has to read standard error. */
#pragma once

#include "base/text/text.h"

#define DP_DIAGNOSTICS_VARIABLE "DOPPEL_DIAGNOSTICS"

enum dp_diagnostic {
    DP_DIAGNOSTIC_ERROR = 'E',   /* dp_say: why something cannot be done */
    DP_DIAGNOSTIC_VERDICT = 'V', /* the supervisor's: what became of a rank or a job */
    DP_DIAGNOSTIC_WARNING = 'W',
    DP_DIAGNOSTIC_NOTICE = 'N',
};

/* As dp_say. */
void dp_say_as(enum dp_diagnostic kind, const char *format, ...) DP_PRINTF(2);
#define dp_warn(...) dp_say_as(DP_DIAGNOSTIC_WARNING, "warning: " __VA_ARGS__)

/* For a line that reaches standard error in another way. */
void dp_diagnostics_add(enum dp_diagnostic kind, const char *line);

struct dp_diagnostics {
    const char *cause; /* the last error or verdict */
    const char *error; /* the last error, or null: it explains a program that gave up when a call failed */
    struct dp_words warnings;
};

/* Reads a log and removes it. */
struct dp_diagnostics dp_diagnostics_collect(struct dp_heap *heap, const char *path);
