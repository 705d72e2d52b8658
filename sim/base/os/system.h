/* What a process that runs others needs from the system. */
#pragma once

#include "base/text/text.h"

#include <signal.h>

/* How many this process and its children can keep busy, within their control group's CPU quota. */
int dp_processor_count(void);

/* Those that this process may run on, whatever its quota. */
int dp_allowed_processor_count(void);

/* Their numbers, as many as there is room for. */
void dp_list_processors(int *numbers, int room);

/* Confines this process to those processors. On failure errno says why. */
bool dp_bind_to_processors(const int *numbers, int count);

/* True if no other process that is still alive has claimed the first of the processors that we may run on. */
bool dp_claim_processors(void);

/* Blocks SIGCHLD and the signals that ask a process to end, so that they can be awaited, and lists them in
 * `blocked`. One that the caller ignores, as under nohup, stays ignored. Children restore `inherited`. */
void dp_signals_block(sigset_t *blocked, sigset_t *inherited);

/* Opens /dev/null on any that is closed, so that none lends its number to another file. */
void dp_open_standard_streams(void);

/* In a new child: has the kernel kill it when `parent` ends. */
void dp_die_with(pid_t parent);

/* Runs a command from the PATH, and appends all that it prints. True if it exits with 0. */
bool dp_capture(char *const *command, struct dp_text *output);

/* Looks in what dlopen returned, which may be null. ISO C has no conversion from dlsym's result to a function
 * pointer, so it is stored through `address`. */
bool dp_find_symbol(void *library, const char *name, void *address, struct dp_error *error);
