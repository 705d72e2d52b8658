/* What a process that runs others needs from the system. */
#pragma once

#include <signal.h>

/* Those that this process may run on. */
int dp_processor_count(void);

/* Blocks SIGCHLD and the signals that ask a process to end, so that they can be awaited, and lists them in
 * `blocked`. One that the caller ignores, as under nohup, stays ignored. Children restore `inherited`. */
void dp_signals_block(sigset_t *blocked, sigset_t *inherited);

/* Opens /dev/null on any that is closed, so that none lends its number to another file. */
void dp_open_standard_streams(void);
