/* Where each task's output goes, and how its lines begin. */
#pragma once

#include "base/map.h"
#include "realm/machine.h"

/* A pattern may hold %r for the task, %h for its host, %p for its node, %g for the first task of those that
 * started with it, %j for the job, %s for "stdout" or "stderr", and %%. */
struct dp_output_options {
    const char *prefix;    /* a pattern, or null */
    const char *files[3];  /* by descriptor: a pattern for the file that takes the stream, or null */
    const char *directory; /* for copies, or null */
    bool merges_errors;
};

bool dp_output_check_pattern(const char *pattern, struct dp_error *error);

/* A job's, for all its incarnations. Start with the first four members. */
struct dp_output {
    struct dp_heap *heap;
    const struct dp_output_options *options;
    const struct dp_surroundings *surroundings;
    int job;
    struct dp_map files_by_path;
    struct dp_output_file **files;
    size_t file_count;
};

struct dp_output_source {
    int task, first_task, node, rank_count;
    const char *host;
};

/* A writer, from `heap`, for one of a task's streams. Null if its file cannot be opened. */
struct dp_writer *dp_output_writer(struct dp_output *output, struct dp_heap *heap,
                                   const struct dp_output_source *source, int stream, struct dp_error *error);

/* The errno for which some of the tasks' output is lost, with the error set; or 0. */
int dp_output_failure(const struct dp_output *output, struct dp_error *error);

/* Once all writers are closed. Returns the same. */
int dp_output_close(struct dp_output *output, struct dp_error *error);
