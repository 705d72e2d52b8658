/* VeloC's C interface, on Doppel's checkpoints. Link with -lveloc-client.
 *
 * Every call returns VELOC_SUCCESS or VELOC_FAILURE unless it says otherwise, and gives the cause of a
 * failure on standard error. "Collective" means over the communicator given to VELOC_Init. */
#ifndef DOPPEL_VELOC_H
#define DOPPEL_VELOC_H

/* Programs written for VeloC count on getting both. */
#include <mpi.h>
#include <string.h>

#define VELOC_SUCCESS (0)
#define VELOC_FAILURE (-1)

/* The size of the buffer that VELOC_Route_file fills. */
#define VELOC_MAX_NAME (1024)

/* Which regions a selective call takes: all, those listed, or those not listed. */
#define VELOC_CKPT_ALL (0)
#define VELOC_CKPT_SOME (1)
#define VELOC_CKPT_REST (2)
#define VELOC_RECOVER_ALL (0)
#define VELOC_RECOVER_SOME (1)
#define VELOC_RECOVER_REST (2)

#define VELOC_OBSERVE_CKPT_END (0)

#ifdef __cplusplus
extern "C" {
#endif

/* Collective. `cfg_file` may be "", for settings from the environment alone. A bad one ends the job. */
int VELOC_Init(MPI_Comm comm, const char *cfg_file);

/* For a process that checkpoints on its own, with `id` in place of a rank in its files' names. */
int VELOC_Init_single(unsigned int id, const char *cfg_file);

/* Collective. Always lets the last flush end; with `drain` it also returns how that went. If it failed, so
 * does the job, once the program has ended. */
int VELOC_Finalize(int drain);

/* Regions that checkpoints hold. Protecting an id again replaces it. */
int VELOC_Mem_protect(int id, void *ptr, size_t count, size_t base_size);
int VELOC_Mem_unprotect(int id);
int VELOC_Mem_clear(void);

/* Regions that checkpoints called `name` hold in place of those above, as long as there is one. */
int VELOC_Region_protect(int id, void *ptr, size_t count, size_t base_size, const char *name);
int VELOC_Region_unprotect(int id, const char *name);
int VELOC_Region_clear(const char *name);

/* The path at which to write or read this rank's part as a file of the program's own making. */
int VELOC_Route_file(const char *original, char *routed);

/* A name is 1 to 127 letters, digits, dots and underscores; a version is 0 or more. */
int VELOC_Checkpoint_begin(const char *name, int version);
int VELOC_Checkpoint_mem(void);
int VELOC_Checkpoint_selective(int mode, int *ids, int id_count);

/* Collective. If `success` is 0 on any rank, the version is discarded. */
int VELOC_Checkpoint_end(int success);

/* Waits for this rank's flushes, and fails once for one that failed. */
int VELOC_Checkpoint_wait(void);

/* 1 if this rank has no flush under way, otherwise 0. */
int VELOC_Checkpoint_finished(void);

/* Collective: wait, begin, mem and end. If the wait fails, so does the call, but the version is still taken.
 */
int VELOC_Checkpoint(const char *name, int version);

/* Collective. The newest version that every rank can restore, at most `version` unless that is 0; -2 if there
 * is none. Where it cannot tell, or starting afresh would overwrite what may be good, it ends the job. */
int VELOC_Restart_test(const char *name, int version);

/* Collective. */
int VELOC_Restart_begin(const char *name, int version);

/* The stored size of a region in bytes, or 0 if there is no such region. */
int VELOC_Recover_size(int id);

int VELOC_Recover_mem(void);
int VELOC_Recover_selective(int mode, int *ids, int id_count);
int VELOC_Restart_end(int success);

/* Collective: begin, mem and end. */
int VELOC_Restart(const char *name, int version);

/* Removes this rank's node-local files of `name`. Persistent ones stay. */
int VELOC_Cleanup(const char *name);

#ifdef __cplusplus
}
#endif

#endif
