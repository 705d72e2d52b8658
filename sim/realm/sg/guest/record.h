/* The CPU times of a run with --compute measured, kept so that it can be repeated. The file is text:
 *
 *     doppel compute record 1
 *     RANK NANOSECONDS        a line for each stretch of computing, in the order in which they ended
 *     end
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

#pragma GCC visibility push(hidden)

struct dp_recorder;
struct dp_replay;

/* Null on failure. */
struct dp_recorder *dp_recorder_open(const char *path, struct dp_error *error);
void dp_recorder_add(struct dp_recorder *recorder, int rank, int64_t nanoseconds);
bool dp_recorder_close(struct dp_recorder *recorder, struct dp_error *error);

/* Null on failure. */
struct dp_replay *dp_replay_open(const char *path, struct dp_error *error);

/* The rank's next stretch. Fails if it has none left. */
bool dp_replay_take(struct dp_replay *replay, int rank, int64_t *nanoseconds, struct dp_error *error);

/* Fails if some were never taken. */
bool dp_replay_close(struct dp_replay *replay, struct dp_error *error);

#pragma GCC visibility pop
