/* Takes over a program's start, so that the realm is chosen when the job starts and not when it is built. */
#pragma once

#include "realm/sg/simulator.h"

struct dp_options;

/* Loads the simulator, and in it the options' platform. Once per process. Null on failure. */
struct dp_machine *dp_open_simulator(const struct dp_options *options, struct dp_program program,
                                     struct dp_error *error);

typedef int dp_main(int argc, char **argv, char **environment);

/* The signature of glibc's __libc_start_main. */
typedef int dp_start_main(dp_main *main, int argc, char **argv, dp_main *init, void (*fini)(void),
                          void (*loader_fini)(void), void *stack_end);

dp_start_main dp_enter_program;
