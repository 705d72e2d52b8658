/* How calls on sockets, messages, timers and regions fail. One that returns an int gives a negative code, and
 * one that returns a pointer gives null. */
#pragma once

#include <math.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A timeout, in seconds, that never runs out. */
#define DOPPEL_FOREVER HUGE_VAL

enum {
    DOPPEL_ERROR = -1,    /* a bad argument, a taken port, a damaged file */
    DOPPEL_GONE = -3,     /* the peer has ended, died or closed its port, or cannot be reached */
    DOPPEL_MISMATCH = -4, /* the two ends do not agree on a type */
    DOPPEL_REFUSED = -5,  /* the callee gave an error, or no answer */

    /* These are outcomes rather than errors: they are neither printed nor given to the error handler. */
    DOPPEL_TIMEOUT = -6,
    DOPPEL_BUSY = -7,  /* the message cannot leave at once */
    DOPPEL_END = -8,   /* the file has no more messages */
    DOPPEL_NO_KEY = -9 /* the rank has not put it */
};

struct doppel_error {
    int code;
    const char *text; /* the cause, in one line */
    int task;         /* where it arose: another task, if a callee gave it */
    const char *host;
};

/* That of the last call to fail, until the next one does. Its code is 0 before the first. */
const struct doppel_error *doppel_last_error(void);

/* From now on errors go to `handler`, just before the failing call returns, and not to standard error. Null
 * undoes it. */
void doppel_on_error(void (*handler)(const struct doppel_error *error, void *context), void *context);

#ifdef __cplusplus
}
#endif
