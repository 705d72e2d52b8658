/* A descriptor that is written without waiting for its reader: what that does not take yet is kept. */
#pragma once

#include "base/text.h"

struct dp_outlet {
    int descriptor;
    int failure; /* the errno that ended it, or 0 */
    struct dp_text backlog;
};

/* Both write what the reader has room for. False, with errno, once the outlet has failed. */
bool dp_outlet_put(struct dp_outlet *outlet, const char *bytes, size_t length);
bool dp_outlet_flush(struct dp_outlet *outlet);

/* As dp_say. */
void dp_outlet_say(struct dp_outlet *outlet, const char *line);
