/* Coordinated checkpoints for programs with or without MPI. They use VeloC's config file and file layout, at
 * every level: node-local, redundant across nodes, and persistent.
 *
 *     doppel_checkpoint_open("app.cfg");
 *     doppel_checkpoint_protect(0, &state, sizeof state);
 *     int version = doppel_checkpoint_latest("app");
 *     if (version >= 0)
 *         doppel_checkpoint_restore("app", version);
 *     while (advance(&state))
 *         if (doppel_checkpoint_due())
 *             doppel_checkpoint("app", state.step);
 *     doppel_checkpoint_close();
 *
 * A call returns 0 unless it says otherwise, or -1 after giving the cause on standard error. Every rank of
 * the job makes a collective call, and all get the same result, unless a rank is lost under
 * --on-failure continue: collective calls then fail, on each survivor from when it hears of it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What doppel_checkpoint_latest returns when there is nothing to restore. */
#define DOPPEL_NO_CHECKPOINT (-2)

/* Collective. `config` names the config file, or is "" for settings from the environment alone. A bad one
 * ends the job. */
int doppel_checkpoint_open(const char *config);

/* Collective. Waits for the last flush, and fails if that did: so does the job, once the program has ended.
 */
int doppel_checkpoint_close(void);

/* Memory that checkpoints hold and restores fill. Protecting an id again replaces it. */
int doppel_checkpoint_protect(int id, void *memory, size_t size);
int doppel_checkpoint_unprotect(int id);

/* Collective. A name is 1 to 127 letters, digits, dots and underscores; a version is 0 or more. */
int doppel_checkpoint(const char *name, int version);

/* Waits until this rank's part of the last checkpoint is in persistent storage. */
int doppel_checkpoint_wait(void);

/* Collective. 1 if it is time for a checkpoint, otherwise 0: by Daly's optimum, from the measured cost of
 * checkpoints and the config's `mtbf` or else --mtbf. It also serves programs that use VELOC_Init. */
int doppel_checkpoint_due(void);

/* Collective. The highest version that every rank can restore, or DOPPEL_NO_CHECKPOINT. Where it cannot
 * tell, or starting afresh would overwrite what may be good, it ends the job. */
int doppel_checkpoint_latest(const char *name);

/* The bytes that a region has in the version just found, so that it can be allocated before it is restored;
 * -1, with no message, if there is no such region. */
int64_t doppel_checkpoint_stored_size(int id);

/* Collective. Every stored region must be protected, with at least its stored size. */
int doppel_checkpoint_restore(const char *name, int version);

#ifdef __cplusplus
}
#endif
