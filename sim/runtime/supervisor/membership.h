/* What changes while a job runs: its hosts, the tasks that it spawns, its manager, and who waits to hear of
 * them. It is made when a task first asks, and lasts for the incarnation. */
#pragma once

#include "runtime/supervisor/run.h"

struct dp_membership {
    int ranked_node_count; /* the nodes that the placement made; later ones have no rank */
    bool *is_present;      /* by node: it has been neither deleted nor lost */
    struct dp_map hosts;   /* the machine's, by name */
    int cursor;            /* the node that the round-robin used last */
    int manager;           /* or DP_NO_TASK */
    struct dp_map subscriptions;
};

/* Answers one of the questions from DP_CONTROL_SPAWN on, or takes a subscription. */
void dp_membership_serve(struct dp_task_record *record, const struct dp_control *question);

/* These three do nothing for a job that has no membership. */
void dp_membership_note_exit(struct dp_task_record *record, struct dp_ending ending);
void dp_membership_note_crash(struct dp_run *run, int node);
void dp_membership_forget(struct dp_run *run);

static inline bool dp_membership_has_node(const struct dp_run *run, int node)
{
    return node >= 0 && node < run->placement.node_count && run->membership->is_present[node];
}

/* spawn.c. Returns the first new task's id, or a refusal. */
int dp_membership_spawn(struct dp_task_record *record, const struct dp_control *question);

/* The executable that a task runs. */
const char *dp_task_record_program(struct dp_task_record *record);
