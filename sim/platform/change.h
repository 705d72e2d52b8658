/* What a user asks to change in a platform without editing its file: [PATTERN=]VALUE. */
#pragma once

#include "base/text/text.h"

enum dp_quantity { DP_LINK_BANDWIDTH, DP_LINK_LATENCY, DP_HOST_SPEED, DP_DISK_BANDWIDTH };

struct dp_change {
    enum dp_quantity quantity;
    const char *pattern; /* for the ids of the file's elements, as in a shell */
    double value;
    bool is_factor; /* it was written as in "0.5x" */
};

struct dp_changes {
    struct dp_change *items;
    size_t count;
};

bool dp_changes_add(struct dp_heap *heap, struct dp_changes *changes, enum dp_quantity quantity,
                    const char *text, struct dp_error *error);

/* The ids of the disks that Doppel adds where a platform has none. */
#define DP_LOCAL_DISKS "local"
#define DP_SHARED_DISK "shared"

bool dp_change_names(const struct dp_change *change, const char *id);

/* What the changes make of one figure of the element `id`. Sets `has_applied` for each that can have an
 * effect, unless it is null. */
double dp_changes_apply(struct dp_changes changes, enum dp_quantity quantity, const char *id, double value,
                        bool *has_applied);

bool dp_quantity_parse(enum dp_quantity quantity, const char *text, double *value, struct dp_error *error);

/* That of the option which changes it. */
const char *dp_quantity_name(enum dp_quantity quantity);
