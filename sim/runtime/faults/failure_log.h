/* A record of real failures: a CSV file with a column of times and one of hosts. */
#pragma once

#include "base/text/text.h"

struct dp_logged_failure {
    double time; /* on the job's clock */
    const char *host;
    int line;
};

struct dp_failure_log {
    const char *path;
    struct dp_logged_failure *failures; /* by time */
    size_t count;
};

bool dp_failure_log_read(struct dp_heap *heap, const char *path, struct dp_failure_log *log,
                         struct dp_error *error);
