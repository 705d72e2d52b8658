/* The live realm's machine: this process starts ranks as its children, and passes their output on. */
#pragma once

#include "realm/machine.h"

struct dp_launcher_config {
    const char *path; /* of the executable */
    char *const *argv;
    int virtual_nodes; /* 0 for the machine as one node, under its own name */
    int spares;        /* further virtual nodes */
};

/* The ranks inherit the caller's environment. Null on failure. */
struct dp_machine *dp_rl_launcher_open(const struct dp_launcher_config *config, struct dp_error *error);
