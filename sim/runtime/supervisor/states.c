#include "runtime/supervisor/states.h"

/* clang-format off */
static const enum dp_job_state job_table[DP_JOB_STATE_COUNT][DP_JOB_EVENT_COUNT] = {
    [DP_JOB_WAITING]    = {[DP_JOB_STARTS]     = DP_JOB_RUNNING,
                           [DP_JOB_IS_JUDGED]  = DP_JOB_ENDING},
    [DP_JOB_RUNNING]    = {[DP_JOB_ALL_JOINED] = DP_JOB_REGISTERED,
                           [DP_JOB_FAILS]      = DP_JOB_STOPPING,
                           [DP_JOB_IS_JUDGED]  = DP_JOB_ENDING,
                           [DP_JOB_ALL_EXITED] = DP_JOB_ENDED},
    [DP_JOB_REGISTERED] = {[DP_JOB_FAILS]      = DP_JOB_STOPPING,
                           [DP_JOB_IS_JUDGED]  = DP_JOB_ENDING,
                           [DP_JOB_ALL_EXITED] = DP_JOB_ENDED},
    [DP_JOB_STOPPING]   = {[DP_JOB_IS_JUDGED]  = DP_JOB_ENDING,
                           [DP_JOB_ALL_EXITED] = DP_JOB_DOWN},
    [DP_JOB_DOWN]       = {[DP_JOB_STARTS]     = DP_JOB_RUNNING,
                           [DP_JOB_IS_JUDGED]  = DP_JOB_ENDING},
    [DP_JOB_ENDING]     = {[DP_JOB_ALL_EXITED] = DP_JOB_ENDED},
};

static const enum dp_task_state task_table[DP_TASK_STATE_COUNT][DP_TASK_EVENT_COUNT] = {
    [DP_TASK_STARTED] = {[DP_TASK_JOINS]       = DP_TASK_JOINED,
                         [DP_TASK_IS_KILLED]   = DP_TASK_DYING,
                         [DP_TASK_EXITS_WELL]  = DP_TASK_EXITED,
                         [DP_TASK_EXITS_BADLY] = DP_TASK_FAILED},
    [DP_TASK_JOINED]  = {[DP_TASK_LEAVES]      = DP_TASK_LEFT,
                         [DP_TASK_IS_KILLED]   = DP_TASK_DYING,
                         [DP_TASK_EXITS_WELL]  = DP_TASK_FAILED,
                         [DP_TASK_EXITS_BADLY] = DP_TASK_FAILED},
    [DP_TASK_LEFT]    = {[DP_TASK_JOINS]       = DP_TASK_JOINED,
                         [DP_TASK_IS_KILLED]   = DP_TASK_DYING,
                         [DP_TASK_EXITS_WELL]  = DP_TASK_EXITED,
                         [DP_TASK_EXITS_BADLY] = DP_TASK_FAILED},
    [DP_TASK_DYING]   = {[DP_TASK_EXITS_WELL]  = DP_TASK_KILLED,
                         [DP_TASK_EXITS_BADLY] = DP_TASK_KILLED},
};
/* clang-format on */

bool dp_job_advance(enum dp_job_state *state, enum dp_job_event event)
{
    const enum dp_job_state next = job_table[*state][event];
    if (next != DP_JOB_NO_CHANGE)
        *state = next;
    return next != DP_JOB_NO_CHANGE;
}

bool dp_task_advance(enum dp_task_state *state, enum dp_task_event event)
{
    const enum dp_task_state next = task_table[*state][event];
    if (next != DP_TASK_NO_CHANGE)
        *state = next;
    return next != DP_TASK_NO_CHANGE;
}

const char *dp_job_state_name(enum dp_job_state state)
{
    static const char *const names[DP_JOB_STATE_COUNT] = {"",         "waiting", "running", "registered",
                                                          "stopping", "down",    "ending",  "ended"};
    return names[state];
}
