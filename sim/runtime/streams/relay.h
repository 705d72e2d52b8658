/* Pipes between a simulation's wrapper and the files that are our standard output and error. A script that
 * writes to /dev/stderr opens it anew, which would empty a file but does a pipe no harm. */
#pragma once

#include "base/error.h"

enum { DP_RELAYED_STREAMS = 2 };

struct dp_relay {
    int pipes[DP_RELAYED_STREAMS][2]; /* -1 where there is none */
    bool is_one_file;                 /* then the first pipe carries both, in their order */
    int failure;                      /* the errno for which output was lost, or 0 */
};

/* Makes no pipe unless `is_wanted`, and then only for a regular file. */
bool dp_relay_open(struct dp_relay *relay, bool is_wanted, struct dp_error *error);

/* In the child. */
void dp_relay_enter(const struct dp_relay *relay);

/* Copies what arrives, until `descriptor` can be read. */
void dp_relay_until(struct dp_relay *relay, int descriptor);

/* Copies what is left. False if any output was lost. */
bool dp_relay_close(struct dp_relay *relay, struct dp_error *error);
