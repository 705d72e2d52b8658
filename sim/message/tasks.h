/* A task's side of the job's changing tasks and hosts. Each request is a pack buffer in the form of PVM's
 * SM_* messages. It goes to the manager if there is one, and otherwise to the daemon: no process, but code
 * that puts the request to the supervisor. The daemon also serves what a manager sends to a host.
 *
 * A function that returns an int gives a result or a dp_refusal, unless it says otherwise. */
#pragma once

#include "message/native.h"
#include "message/tasks/pack_buffer.h"

#include <pvmsdpro.h>

/* Pack buffers name tasks and hosts by PVM's ids, which are positive and differ between the two. */
enum { DP_FIRST_TASK_ID = 0x40001, DP_FIRST_HOST_ID = 0x40000000, DP_ANY_PACK_BUFFER = -1 };

enum { DP_MOST_AT_ONCE = 1 << 22, DP_MOST_HOSTS = 1 << 29 };

static inline int dp_task_id(int task)
{
    return task == DP_NO_TASK ? 0 : DP_FIRST_TASK_ID + task;
}

static inline int dp_host_id(int node)
{
    return DP_FIRST_HOST_ID + node;
}

static inline int dp_task_of_id(int id)
{
    return id >= DP_FIRST_TASK_ID && id < DP_FIRST_HOST_ID ? id - DP_FIRST_TASK_ID : DP_NO_TASK;
}

/* Negative if it is no host's. The bound keeps error codes out, which have every high bit set. */
static inline int dp_node_of_id(int id)
{
    const int node = (id & ~TIDPVMD) - DP_FIRST_HOST_ID;
    return node < DP_MOST_HOSTS ? node : -1;
}

/* In a request to start tasks: a task, a context and a tag for their output, and likewise for their trace. */
enum { DP_SINK_FIELDS = 6 };

struct dp_tasks {
    struct dp_match_queue mailbox;
    bool has_handed_off;

    /* The last lists, whose strings lie in the replies. */
    struct pvmhostinfo *hosts, first_host;
    struct pvmtaskinfo *tasks;
    struct dp_pack_buffer *hosts_reply, *tasks_reply, *registration_reply;
    struct doppel_host_info *native_hosts;
    struct doppel_task_info *native_tasks;

    /* The native job information, and the keys that this task has put. */
    struct doppel_job *job;
    struct dp_map keys;
};

/* ---- mail.c ---- */

struct dp_tasks *dp_tasks_of(struct dp_native *native);

/* Leaves the pack buffer to the caller. What is sent to a task that has ended is dropped. */
int dp_mail_send(struct dp_native *native, int destination, int tag, const struct dp_pack_buffer *buffer);

/* The oldest that matches, still in the mailbox; null once the deadline has passed. */
struct dp_pack_buffer *dp_mail_await(struct dp_native *native, int source, int tag, double deadline);

/* Sends a request to the manager, and gives its reply, or null if it ends first or the tag has none. */
struct dp_pack_buffer *dp_mail_ask(struct dp_native *native, int manager, int tag,
                                   const struct dp_pack_buffer *request);

/* A new pack buffer at the end of this task's own mailbox. */
struct dp_pack_buffer *dp_mail_deposit(struct dp_native *native, int source, int tag);

/* What dp_native hands on: a message that holds a pack buffer, and a DP_NOTICE_EVENT. */
void dp_mail_take_message(struct dp_native *native, struct dp_native_message *message);
void dp_mail_take_event(struct dp_native *native, const struct dp_control *notice);

/* ---- daemon.c ---- */

int dp_daemon_ask(struct dp_native *native, struct dp_control question);
int dp_daemon_find_manager(struct dp_native *native);

/* 1 if it lives and 0 if it has ended, with its host's id in `host` unless that is null. */
int dp_daemon_locate(struct dp_native *native, int id, int *host);

void dp_daemon_subscribe(struct dp_native *native, enum dp_event event, int subject, int tag, int times);

/* Does as a manager would, by the default policy. */
void dp_daemon_serve(struct dp_native *native, int tag, struct dp_pack_buffer *request,
                     struct dp_pack_buffer *reply);

/* Carries out a manager's order to a host, and deposits the acknowledgement. */
int dp_daemon_obey(struct dp_native *native, int node, int tag, struct dp_pack_buffer order);

/* ---- requests.c: as the PVM calls of the like names ---- */

int dp_tasks_spawn(struct dp_native *native, const char *program, const char *const *arguments, int flags,
                   const char *where, int count, int *ids);
int dp_tasks_change_hosts(struct dp_native *native, int tag, const char *const *names, int count,
                          int *results);
int dp_tasks_notify(struct dp_native *native, int kind, int tag, int count, const int *ids);
int dp_tasks_register(struct dp_native *native);

/* They give the length of the list in struct dp_tasks. */
int dp_tasks_list_hosts(struct dp_native *native);
int dp_tasks_list(struct dp_native *native, int where);

const char *dp_refusal_text(int refusal);
