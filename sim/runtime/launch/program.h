/* Finds the program that a job runs, and tells what it is before anything starts. */
#pragma once

#include "base/text/text.h"

struct dp_executable {
    char *path;
    bool is_script;
    bool links_doppel;      /* directly, so that its start is taken over */
    bool has_rpath;         /* the old kind, which the loader prefers to LD_LIBRARY_PATH */
    bool may_load_anything; /* it is no program of Doppel's, so it may be a wrapper or an interpreter */
    const char *other_mpi;  /* the library of another MPI that it needs, or null */
};

/* Looks for `name` as the shell does, and then in the working directory as mpirun does. */
bool dp_executable_find(struct dp_heap *heap, const char *name, struct dp_executable *executable,
                        struct dp_error *error);
