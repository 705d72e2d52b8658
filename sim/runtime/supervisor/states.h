/* The life of a job and of each of its tasks, as tables. An event that a table does not list for a state
 * leaves the state as it is, so a late event never overwrites a verdict or a final state. */
#pragma once

#include <stdbool.h>

enum dp_job_state {
    DP_JOB_NO_CHANGE,
    DP_JOB_WAITING,    /* for its arrival time, or for slots */
    DP_JOB_RUNNING,    /* all its ranks have started */
    DP_JOB_REGISTERED, /* and all have joined */
    DP_JOB_STOPPING,   /* its tasks are being killed, for a restart */
    DP_JOB_DOWN,       /* until the downtime is over */
    DP_JOB_ENDING,     /* there is a verdict, and tasks may be left */
    DP_JOB_ENDED,
    DP_JOB_STATE_COUNT
};

enum dp_job_event {
    DP_JOB_STARTS,
    DP_JOB_ALL_JOINED,
    DP_JOB_FAILS, /* in a way that a restart can mend */
    DP_JOB_IS_JUDGED,
    DP_JOB_ALL_EXITED,
    DP_JOB_EVENT_COUNT
};

enum dp_task_state {
    DP_TASK_NO_CHANGE,
    DP_TASK_STARTED,
    DP_TASK_JOINED, /* peers may depend on it */
    DP_TASK_LEFT,   /* they no longer do */
    DP_TASK_DYING,  /* we killed it, so its end says nothing about the program */
    DP_TASK_EXITED,
    DP_TASK_FAILED,
    DP_TASK_KILLED,
    DP_TASK_STATE_COUNT
};

enum dp_task_event {
    DP_TASK_JOINS,
    DP_TASK_LEAVES,
    DP_TASK_IS_KILLED,
    DP_TASK_EXITS_WELL, /* with status 0; the machine tells of an exit after the last output */
    DP_TASK_EXITS_BADLY,
    DP_TASK_EVENT_COUNT
};

/* True if the state changed. */
bool dp_job_advance(enum dp_job_state *state, enum dp_job_event event);
bool dp_task_advance(enum dp_task_state *state, enum dp_task_event event);

const char *dp_job_state_name(enum dp_job_state state);

static inline bool dp_job_is_running(enum dp_job_state state)
{
    return state == DP_JOB_RUNNING || state == DP_JOB_REGISTERED;
}

/* It has started, and has no verdict yet. */
static inline bool dp_job_is_under_way(enum dp_job_state state)
{
    return state > DP_JOB_WAITING && state < DP_JOB_ENDING;
}

/* It is alive, and nobody has killed it. */
static inline bool dp_task_is_well(enum dp_task_state state)
{
    return state >= DP_TASK_STARTED && state < DP_TASK_DYING;
}
