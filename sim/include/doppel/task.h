/* Tasks and hosts that come and go while the job runs. doppel_on_event tells of both. Where the job has a
 * resource manager, it decides on all of these but doppel_kill. */
#pragma once

#include <doppel/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Starts `count` tasks on `host`, or round-robin for null. `arguments` is null or ends in null, and leaves
 * out the program's name. Gives how many started, with their ids in `tasks` unless that is null, or an error
 * if none did. */
int doppel_spawn(const char *program, const char *const *arguments, const char *host, int count, int *tasks);

/* The job goes on without it. */
int doppel_kill(int task);

/* Gives the host's id, which stays the same if it leaves and is added again. */
int doppel_add_host(const char *name);

/* Kills the tasks on it. A task cannot delete its own host. */
int doppel_delete_host(const char *name);

struct doppel_host_info {
    int host;
    const char *name;
};

struct doppel_task_info {
    int task, parent, host; /* the parent may be -1 */
    const char *program;
};

/* Each gives the length of its list, which lasts until the next such list is asked for. */
int doppel_list_hosts(const struct doppel_host_info **hosts);
int doppel_list_tasks(const struct doppel_task_info **tasks);

#ifdef __cplusplus
}
#endif
