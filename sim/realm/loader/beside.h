/* Loads a further executable into the process, as if it were a library. */
#pragma once

#include "realm/loader/objects.h"

struct dp_further_executable {
    struct dp_objects objects;
    void (*entry)(void);
};

/* No constructor of its own objects runs, and the variables that it holds copies of are not filled in. It
 * stays for as long as the process. */
bool dp_load_beside(const char *path, struct dp_further_executable *executable, struct dp_error *error);
