/* What tasks tell the supervisor and ask of it, and the notices that it sends them. */
#include "realm/loader/names.h"
#include "runtime/supervisor/membership.h"

#include <stdlib.h>

void dp_task_record_send(const struct dp_task_record *member, struct dp_control message)
{
    if (dp_task_is_well(member->state))
        member->run->machine->ops->answer(member->run->machine, member->task, &message);
}

static void answer(const struct dp_task_record *member, const struct dp_control *question, bool yes,
                   const char *text)
{
    dp_task_record_send(member, (struct dp_control){.kind = question->kind, .result = yes, .text = text});
}

void dp_run_announce(struct dp_run *run, struct dp_control notice)
{
    if (!dp_job_is_running(run->state))
        return;
    notice.time = run->machine->ops->now(run->machine);
    DP_APPEND(&run->incarnation, run->notices, run->notice_count, notice);
    if (!(run->listened & DP_NOTICE_BIT(notice.kind)))
        return;
    for (int id = 0; id < run->member_count; id++)
        if (run->members[id]->listens & DP_NOTICE_BIT(notice.kind))
            dp_task_record_send(run->members[id], notice);
}

static void listen_to(struct dp_task_record *member, unsigned kinds)
{
    struct dp_run *run = member->run;
    for (size_t i = 0; i < run->notice_count; i++)
        if (kinds & ~member->listens & DP_NOTICE_BIT(run->notices[i].kind))
            dp_task_record_send(member, run->notices[i]);
    member->listens |= kinds;
    run->listened |= kinds;
}

void dp_job_world_check_fence(struct dp_run *run, struct dp_job_world *world)
{
    const struct dp_job_facts *facts = &world->view.facts;
    if (world->fencing == 0)
        return;
    if (world->fencing + world->lost == facts->rank_count) {
        world->fencing = 0;
        for (int id = facts->first_task; id < facts->first_task + facts->rank_count; id++) {
            run->members[id]->is_fencing = false;
            dp_task_record_send(run->members[id],
                                (struct dp_control){.kind = DP_CONTROL_FENCE, .result = true});
        }
    } else if (world->early_leaver != DP_NO_TASK && dp_job_is_running(run->state)) {
        struct dp_task_record *leaver = run->members[world->early_leaver];
        dp_task_record_blame(leaver, false, EXIT_FAILURE, "exited without %s, while others wait for it",
                             leaver->has_ever_joined ? "reaching a fence" : "initialising");
    }
}

static void join(struct dp_task_record *member)
{
    struct dp_run *run = member->run;
    struct dp_job_world *world = member->world;
    if (!dp_task_advance(&member->state, DP_TASK_JOINS) || member->has_ever_joined)
        return;
    member->has_ever_joined = true;
    if (++world->joined == world->view.facts.rank_count && world->view.facts.first_task == 0)
        dp_job_advance(&run->state, DP_JOB_ALL_JOINED);
}

static void note_restore(struct dp_run *run, const struct dp_control *message)
{
    dp_timesheet_restore(&run->timesheet, message->checkpoint.version);
    DP_APPEND(run->options->heap, run->report.restores, run->report.restore_count,
              (struct dp_restore){message->time - run->origin, message->checkpoint.version,
                                  message->checkpoint.dearest_level});
}

/* No restart would help, and the others need no time to say the same. */
static void refuse_other_mpi(const struct dp_task_record *member, const char *library)
{
    struct dp_error reason;
    dp_error_set(&reason, "%s: " DP_OTHER_MPI_FORMAT, dp_task_record_name(member).text, library);
    dp_run_judge(member->run, DP_OUTCOME_REFUSED, DP_EXIT_USAGE, 0, reason.text);
}

void dp_task_record_on_control(struct dp_task_record *member, const struct dp_control *message)
{
    struct dp_run *run = member->run;
    const char *found;
    switch (message->kind) {
    case DP_CONTROL_JOINED:
        join(member);
        break;
    case DP_CONTROL_LEFT:
        dp_task_advance(&member->state, DP_TASK_LEAVES);
        break;
    case DP_CONTROL_ABORT:
        if (dp_task_is_well(member->state))
            dp_task_record_blame(member, false, dp_abort_status(message->status), "%s", message->text);
        dp_task_record_kill(member);
        break;
    case DP_CONTROL_STOP:
        if (dp_task_is_well(member->state))
            dp_run_judge(run, DP_OUTCOME_FAILED, message->status, run->machine->grace, message->text);
        dp_task_record_kill(member);
        break;
    case DP_CONTROL_FAIL:
        if (dp_task_is_well(member->state))
            dp_task_record_blame(member, true, message->status, "%s", message->text);
        break;
    case DP_CONTROL_FOREIGN:
        refuse_other_mpi(member, message->text);
        break;
    case DP_CONTROL_STRANDED:
        if (dp_task_is_well(member->state))
            dp_task_record_lose(member, DP_EXIT_UNRECOVERED, message->text);
        break;
    case DP_CONTROL_PHASE:
        if (member->id < run->placement.rank_count)
            dp_timesheet_enter(&run->timesheet, member->id, message->phase.entered, message->phase.version,
                               message->time - run->origin, message->phase.waited);
        break;
    case DP_CONTROL_COMMITTED:
        run->report.checkpoints++;
        run->report.last_version = message->checkpoint.version;
        dp_run_note_moment(run, &run->report.commit_times, message->time - run->origin);
        break;
    case DP_CONTROL_RESTORED:
        note_restore(run, message);
        break;
    case DP_CONTROL_TRIGGERED:
        if (run->schedule.faults[message->fault].state == DP_FAULT_PENDING)
            dp_run_fire(run, &run->schedule.faults[message->fault]);
        break;
    case DP_CONTROL_LISTEN:
        listen_to(member, message->notices);
        break;
    case DP_CONTROL_WITHDRAW:
        dp_directory_withdraw(&run->directory, message->key);
        break;
    case DP_CONTROL_PUBLISH:
        answer(member, message, dp_directory_publish(&run->directory, message->key, message->text), NULL);
        break;
    case DP_CONTROL_CLAIM:
        answer(member, message, dp_task_record_claim(member, message), NULL);
        break;
    case DP_CONTROL_REPLACE:
        dp_directory_withdraw(&run->directory, message->key);
        dp_directory_publish(&run->directory, message->key, message->text);
        break;
    case DP_CONTROL_READY:
        dp_task_record_announce(member, (struct dp_control){.kind = DP_NOTICE_TASK_READY});
        break;
    case DP_CONTROL_WATCH:
        dp_task_record_watch(member, message->task.id);
        break;
    case DP_CONTROL_LOOKUP:
        found = dp_directory_lookup(&run->directory, message->key);
        answer(member, message, found != NULL, found);
        break;
    case DP_CONTROL_FENCE:
        member->is_fencing = true;
        member->world->fencing++;
        dp_job_world_check_fence(run, member->world);
        break;
    default: /* the membership's business, or else the machine's own */
        if (message->kind == DP_CONTROL_SUBSCRIBE ||
            (message->kind >= DP_CONTROL_SPAWN && !dp_is_notice(message->kind)))
            dp_membership_serve(member, message);
        break;
    }
}
