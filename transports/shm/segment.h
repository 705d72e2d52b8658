/* Shared memory with no name: it is passed by descriptor, and goes when its last user does. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct dp_segment {
    void *memory; /* null if there is none */
    size_t size;
};

/* Maps zeroed memory, and returns its descriptor or -1. It is reserved in full, so that a shortage is an
 * error here and never a SIGBUS later. */
int dp_segment_create(struct dp_segment *segment, size_t size, struct dp_error *error);

/* Maps another process's segment. The descriptor stays the caller's. */
bool dp_segment_map(struct dp_segment *segment, int descriptor, struct dp_error *error);

void dp_segment_unmap(struct dp_segment *segment);
