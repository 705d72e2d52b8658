/* A SimGrid platform file as people save it, checked and copied in the one form that SimGrid reads. SimGrid
 * aborts on many faults and misreads others, so this finds them first, with their lines. */
#pragma once

#include "base/map.h"
#include "platform/change.h"

enum { DP_MOST_HOSTS = 1000000, DP_LARGEST_PLATFORM = 256 << 20 };

struct dp_platform {
    /* Set by the caller. */
    struct dp_heap *heap;
    const char *path;
    struct dp_changes changes;
    struct dp_words settings; /* SimGrid's, as KEY:VALUE */

    const char *directory; /* temporary; the caller removes it unless it is null, even after a failure */
    const char *copy;      /* in it, for SimGrid */
    bool switches_hosts;   /* a host has a state profile */
    bool varies_latency;   /* a link has a latency profile */

    /* Each is "FILE:LINE: CAUSE; CURE". Those that make a host or a link useless are also its flaw. */
    struct dp_words doubts;
    struct dp_map flaws;

    struct dp_own_setting {
        const char *key;
        long line;
    } * own_settings; /* in its <config> */
    size_t own_setting_count;

    long *lines; /* the file's, for each of the copy's */
    size_t line_count;
};

bool dp_platform_prepare(struct dp_platform *platform, struct dp_error *error);

/* Why a job cannot use it, or null. The links that a <cluster> makes all go by the name "". */
const char *dp_platform_host_flaw(const struct dp_platform *platform, const char *name);
const char *dp_platform_link_flaw(const struct dp_platform *platform, const char *name);

/* If SimGrid's message names a line of the copy or a setting in it, makes it name the file's line, and
 * returns true. */
bool dp_platform_locate(const struct dp_platform *platform, struct dp_error *error);
