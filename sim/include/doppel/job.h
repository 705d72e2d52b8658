/* What a process knows of the job, and keys that its ranks exchange. Spawned tasks see the tasks of their own
 * spawn as the ranks. A program that is started bare is a job of one rank. */
#pragma once

#include <doppel/error.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct doppel_job {
    uint64_t id;
    int restarts; /* so far */
    int size, node_count, app_count;
    int first_task; /* the id of rank 0 */
    int parent;     /* the task that spawned this one, or -1 */

    int rank;
    int app, app_rank, app_size; /* its program, among those of the command line */
    int local_rank, local_size;  /* among the ranks on its node */
    int node_rank;               /* likewise, after those of other jobs */

    const char *local_peers; /* the ranks on its node: "4-7" */
    const char *node_map;    /* the hosts that have ranks: "node-[0-1]" */
    const char *process_map; /* the ranks on each of them: "0-3;4-7" */
};

/* It never changes, and lasts as long as the process. */
const struct doppel_job *doppel_job(void);

enum { DOPPEL_LONGEST_KEY = 511, DOPPEL_LARGEST_VALUE = 16384 };

/* Sets one of this rank's keys. The others are sure to find it once they have passed the next fence. */
int doppel_put_key(const char *key, const void *value, size_t size);

/* Waits for every rank. Ranks that were lost under --on-failure continue do not count. */
int doppel_fence(void);

/* Copies a rank's value, which must fit, and gives its size; or DOPPEL_NO_KEY, without waiting. */
int doppel_get_key(int rank, const char *key, void *value, size_t capacity);

#ifdef __cplusplus
}
#endif
