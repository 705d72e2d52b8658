/* Tasks come and go. A task may watch those that it talks to, so that the notices grow with the pairs that
 * talk and not with the square of the job. */
#include "runtime/supervisor/run.h"

#include <string.h>

struct dp_presence {
    struct dp_control notices[2]; /* that it is ready, and its end */
    size_t notice_count;
    struct dp_task_record **watchers;
    size_t watcher_count;
    struct dp_control *claims;
    size_t claim_count;
};

static struct dp_presence *presence_of(struct dp_task_record *member)
{
    if (!member->presence)
        member->presence = DP_NEW(&member->run->incarnation, struct dp_presence);
    return member->presence;
}

/* A claim that was withdrawn may be another's by now, and then has another text. */
static void withdraw_claims(struct dp_directory *directory, const struct dp_presence *presence)
{
    for (size_t i = 0; i < presence->claim_count; i++) {
        const char *text = dp_directory_lookup(directory, presence->claims[i].key);
        if (text && strcmp(text, presence->claims[i].text) == 0)
            dp_directory_withdraw(directory, presence->claims[i].key);
    }
}

/* Those that are about to be killed are told nothing, lest they fail first and take the blame. */
bool dp_run_lets_tasks_finish(const struct dp_run *run)
{
    return dp_job_is_running(run->state) ||
           (run->state == DP_JOB_ENDING && run->kill_at >= run->options->timeout);
}

void dp_task_record_announce(struct dp_task_record *member, struct dp_control notice)
{
    struct dp_run *run = member->run;
    struct dp_presence *presence = presence_of(member);
    notice.task.id = member->id;
    notice.task.node = dp_task_record_node(member);
    if (notice.kind != DP_NOTICE_TASK_READY)
        withdraw_claims(&run->directory, presence);

    dp_run_announce(run, notice);
    if (!dp_run_lets_tasks_finish(run) || presence->notice_count == DP_COUNT_OF(presence->notices))
        return;
    presence->notices[presence->notice_count++] = notice;
    for (size_t i = 0; i < presence->watcher_count; i++)
        dp_task_record_send(presence->watchers[i], notice);
}

void dp_task_record_watch(struct dp_task_record *watcher, int task)
{
    struct dp_run *run = watcher->run;
    if (task < 0 || task >= run->member_count) {
        dp_task_record_send(watcher, (struct dp_control){.kind = DP_NOTICE_NO_TASK, .task.id = task});
        return;
    }
    struct dp_presence *presence = presence_of(run->members[task]);
    for (size_t i = 0; i < presence->notice_count; i++)
        dp_task_record_send(watcher, presence->notices[i]);
    DP_APPEND(&run->incarnation, presence->watchers, presence->watcher_count, watcher);
}

bool dp_task_record_claim(struct dp_task_record *member, const struct dp_control *claim)
{
    struct dp_run *run = member->run;
    if (!dp_directory_publish(&run->directory, claim->key, claim->text))
        return false;
    struct dp_presence *presence = presence_of(member);
    DP_APPEND(&run->incarnation, presence->claims, presence->claim_count,
              dp_control_copy(&run->incarnation, *claim));
    return true;
}
