#include "runtime/supervisor.h"

#include "base/hash.h"
#include "base/units.h"
#include "runtime/deadlock.h"
#include "runtime/directory.h"
#include "runtime/report.h"
#include "runtime/schedule.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/*             failure              last exit            downtime over
 *    RUNNING ---------> STOPPING -----------> DOWN -----------------> RUNNING
 *
 * From any of these a verdict leads to ENDING, and the last exit in RUNNING or ENDING to ENDED. */
enum job_state { RUNNING, STOPPING, DOWN, ENDING, ENDED };

/* How long interrupted ranks may take to end by themselves. */
static const double INTERRUPT_GRACE_SECONDS = 2;

/* Failures beyond these are only counted, lest a study of thousands drown the program's own messages. */
enum { FAILURES_TOLD = 20 };

enum { NO_RANK = -1 };

struct rank {
    struct dp_task *task; /* null unless it is alive */
    bool is_killed;       /* by us, so its end says nothing about the program */
    bool owes_leave, has_left;
};

struct host {
    bool is_off;      /* by the platform's own profile */
    bool has_crashed; /* since the job last started */
};

struct supervisor {
    struct dp_machine *machine;
    const struct dp_options *options;
    struct dp_placement placement;
    struct dp_fault_schedule schedule;
    struct dp_job job;
    struct dp_directory directory;
    struct dp_timesheet timesheet;
    struct dp_report report;
    struct rank *ranks;
    struct host *hosts;

    enum job_state state;
    int living, fencing;
    double alarm;
    int early_leaver;  /* a rank that has ended, and so will never reach a fence */
    double restart_at; /* STOPPING and DOWN */
    double kill_at;    /* ENDING */
    bool ended_down;   /* the verdict came between a failure and a restart */

    /* The verdict, of which the report holds the outcome and the status. */
    int culprit; /* the lowest rank that failed by itself */
    struct dp_error reason;
};

static double now(const struct supervisor *job)
{
    return job->machine->ops->now(job->machine);
}

static int host_of(const struct supervisor *job, int rank)
{
    return job->placement.host_of_node[job->placement.node_of_rank[rank]];
}

static const char *host_name(const struct supervisor *job, int host)
{
    return job->machine->hosts[host].name;
}

static void kill_rank(struct supervisor *job, struct rank *rank)
{
    if (rank->task && !rank->is_killed)
        job->machine->ops->kill(job->machine, rank->task);
    rank->is_killed = true;
}

static void kill_all(struct supervisor *job)
{
    for (int rank = 0; rank < job->placement.rank_count; rank++)
        kill_rank(job, &job->ranks[rank]);
}

/* Verdicts */

/* The first verdict stands. Ranks still alive after `grace` are killed. */
static void end_job(struct supervisor *job, enum dp_outcome outcome, int status, double grace,
                    const char *reason)
{
    if (job->state >= ENDING)
        return;
    job->ended_down = job->state != RUNNING;
    job->state = ENDING;
    job->kill_at = fmin(now(job) + grace, job->options->timeout);
    job->report.outcome = outcome;
    job->report.exit_status = status;
    dp_error_set(&job->reason, "%s", reason);
}

/* The program's own failure ends the job, with the status of the lowest rank that fails before it is over. */
DP_PRINTF(4) static void blame(struct supervisor *job, int rank, int status, const char *format, ...)
{
    if (job->state == ENDING && job->culprit == NO_RANK)
        return;
    /* Peers that no longer depend on the rank may finish. */
    const double grace = job->ranks[rank].has_left ? DP_FOREVER : job->machine->grace;
    end_job(job, DP_OUTCOME_FAILED, status, grace, "");
    job->kill_at = fmin(job->kill_at, now(job) + grace);
    if (job->culprit != NO_RANK && job->culprit < rank)
        return;

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(job->reason.text, sizeof job->reason.text, format, arguments);
    va_end(arguments);
    dp_error_prefix(&job->reason, "rank %d on %s", rank, host_name(job, host_of(job, rank)));
    job->culprit = rank;
    job->report.exit_status = status;
}

/* Failures that a restart can mend */

static void fail(struct supervisor *job, int status_if_final, const char *what)
{
    const struct dp_options *options = job->options;
    struct dp_error line;
    dp_error_set(&line, "%s at %s", what, dp_time_label(now(job)).text);
    job->report.failures++;
    if (job->state == RUNNING && job->report.restarts == options->restarts) {
        struct dp_error reason;
        dp_error_set(&reason, "%s, with no restart left (--restarts %d)", line.text, options->restarts);
        end_job(job, DP_OUTCOME_FAILED, status_if_final, 0, reason.text);
    } else if (job->state < ENDING) {
        if (job->report.failures <= FAILURES_TOLD)
            dp_say("%s; restart %d of at most %d follows%s", line.text, job->report.restarts + 1,
                   options->restarts,
                   job->report.failures == FAILURES_TOLD ? " (further failures are only counted)" : "");
        job->state = STOPPING;
        job->restart_at = now(job) + options->downtime;
    }
    kill_all(job);
}

static void record_fault(struct supervisor *job, enum dp_fault_kind kind, int rank, int host)
{
    struct dp_report *report = &job->report;
    DP_APPEND(job->options->heap, report->faults, report->fault_count,
              (struct dp_fired_fault){kind, now(job), rank, host_name(job, host)});
    const uint64_t victim = (uint64_t)(kind == DP_FAULT_CRASH ? host : rank);
    report->event_hash =
        dp_hash_add_time(dp_hash_add(dp_hash_add(report->event_hash, kind), victim), now(job));
}

static bool is_needed(const struct supervisor *job, int host)
{
    for (int rank = 0; rank < job->placement.rank_count; rank++)
        if (host_of(job, rank) == host && (job->ranks[rank].task || job->state != RUNNING))
            return true;
    return false;
}

/* Hosts that crash together are one failure. */
static void crash_hosts(struct supervisor *job, const int *hosts, size_t count)
{
    struct dp_text names = {0};
    for (size_t i = 0; i < count; i++) {
        record_fault(job, DP_FAULT_CRASH, NO_RANK, hosts[i]);
        job->hosts[hosts[i]].has_crashed = true;
        if (is_needed(job, hosts[i]))
            dp_text_print(&names, "%s%s", names.length ? ", " : "", host_name(job, hosts[i]));
    }
    if (names.length) {
        dp_text_print(&names, " crashed");
        fail(job, DP_EXIT_UNRECOVERED, names.bytes);
    }
    dp_free(names.bytes);
    for (size_t i = 0; i < count; i++)
        job->machine->ops->crash(job->machine, hosts[i]);
}

static void lose_rank(struct supervisor *job, int rank, int status_if_final, const char *how)
{
    struct dp_error what;
    dp_error_set(&what, "rank %d on %s was %s", rank, host_name(job, host_of(job, rank)), how);
    fail(job, status_if_final, what.text);
}

static void fire(struct supervisor *job, struct dp_planned_fault *planned)
{
    const struct dp_fault *fault = planned->fault;
    planned->state = DP_FAULT_FIRED;
    if (fault->kind == DP_FAULT_CRASH) {
        crash_hosts(job, planned->hosts, fault->hosts.count);
    } else if (fault->kind == DP_FAULT_KILL && !job->ranks[fault->rank].task) {
        planned->state = DP_FAULT_MISSED;
    } else {
        record_fault(job, fault->kind, fault->rank, host_of(job, fault->rank));
        if (fault->kind == DP_FAULT_KILL)
            lose_rank(job, fault->rank, DP_EXIT_UNRECOVERED, "killed");
    }
}

/* Starting */

/* A live rank can write until it is dead, so a crashed host is wiped once more when none is left. */
static void wipe_crashed_hosts(struct supervisor *job)
{
    for (int node = 0; node < job->placement.node_count; node++)
        if (job->hosts[job->placement.host_of_node[node]].has_crashed)
            job->machine->ops->crash(job->machine, job->placement.host_of_node[node]);
}

/* Moves the nodes of lost hosts to spares, while there are any. Returns a host that is still off, or -1. */
static int replace_lost_hosts(struct supervisor *job)
{
    struct dp_placement *placement = &job->placement;
    int still_off = -1;
    for (int node = 0; node < placement->node_count; node++) {
        struct host *host = &job->hosts[placement->host_of_node[node]];
        while ((host->has_crashed || host->is_off) && placement->next_spare < placement->spare_end) {
            dp_placement_move(placement, job->machine, node, placement->next_spare++);
            host = &job->hosts[placement->host_of_node[node]];
        }
        host->has_crashed = false;
        if (host->is_off)
            still_off = placement->host_of_node[node];
    }
    return still_off;
}

static void start_ranks(struct supervisor *job)
{
    struct dp_machine *machine = job->machine;
    job->state = RUNNING;
    job->fencing = 0;
    job->early_leaver = NO_RANK;
    job->job.facts.incarnation = job->report.restarts;
    dp_directory_clear(&job->directory);
    dp_timesheet_start(&job->timesheet, job->report.restarts ? now(job) : 0);
    dp_fault_schedule_arm(&job->schedule, &job->placement, now(job), &job->job);

    struct dp_error error;
    bool started = machine->ops->prepare(machine, &job->job, job->placement.host_of_node, &error);
    for (int rank = 0; started && rank < job->placement.rank_count; rank++) {
        job->ranks[rank] =
            (struct rank){.task = machine->ops->start(machine, rank, &job->ranks[rank], &error)};
        started = job->ranks[rank].task != NULL;
        job->living += started;
    }
    if (!started)
        end_job(job, DP_OUTCOME_FAILED, DP_EXIT_USAGE, 0, error.text);
}

static void restart(struct supervisor *job)
{
    const int still_off = replace_lost_hosts(job);
    if (still_off < 0) {
        job->report.restarts++;
        start_ranks(job);
        return;
    }
    struct dp_error reason;
    dp_error_set(&reason, "%s is still off after the downtime, and no spare is left",
                 host_name(job, still_off));
    end_job(job, DP_OUTCOME_FAILED, DP_EXIT_UNRECOVERED, 0, reason.text);
}

/* The clock */

static double next_deadline(const struct supervisor *job)
{
    if (job->state == ENDING)
        return job->kill_at;
    double deadline = job->options->timeout;
    const struct dp_planned_fault *next = dp_fault_schedule_next(&job->schedule);
    if (next)
        deadline = fmin(deadline, next->fault->at);
    if (job->state == RUNNING)
        deadline = fmin(deadline, job->schedule.random_crash_at);
    return job->state == DOWN ? fmin(deadline, job->restart_at) : deadline;
}

/* Follows every event: takes the steps that the last exit allows, and sets the alarm. */
static void settle(struct supervisor *job)
{
    if (job->living == 0 && job->state != DOWN) {
        wipe_crashed_hosts(job);
        job->state = job->state == STOPPING ? DOWN : ENDED;
    }
    const double deadline = job->state == ENDED ? DP_FOREVER : next_deadline(job);
    if (deadline != job->alarm)
        job->machine->ops->set_alarm(job->machine, deadline);
    job->alarm = deadline;
    if (job->state == ENDED) {
        job->report.makespan = now(job);
        job->machine->ops->stop(job->machine);
    }
}

static void on_alarm(void *supervisor)
{
    struct supervisor *job = supervisor;
    /* The time that was asked for, since a simulated clock may round to just short of it. */
    const double time = fmax(job->alarm, now(job));
    job->alarm = DP_FOREVER;

    struct dp_planned_fault *next;
    while (job->state < ENDING && (next = dp_fault_schedule_next(&job->schedule)) && next->fault->at <= time)
        fire(job, next);
    if (job->state == RUNNING && job->schedule.random_crash_at <= time) {
        const int node = dp_fault_schedule_take_random(&job->schedule, job->placement.node_count);
        crash_hosts(job, &job->placement.host_of_node[node], 1);
    }
    if (job->options->timeout <= time) {
        struct dp_error reason;
        dp_error_set(&reason, "the job did not end within --timeout %s",
                     dp_time_label(job->options->timeout).text);
        end_job(job, DP_OUTCOME_TIMEOUT, DP_EXIT_TIMEOUT, 0, reason.text);
    }
    if (job->state == DOWN && job->restart_at <= time)
        restart(job);
    if (job->state == ENDING && job->kill_at <= fmax(time, now(job))) {
        job->kill_at = DP_FOREVER;
        kill_all(job);
    }
    settle(job);
}

/* The ranks */

static void answer(struct supervisor *job, const struct rank *rank, enum dp_control_kind kind, bool yes,
                   const char *text)
{
    if (rank->task && !rank->is_killed)
        job->machine->ops->answer(job->machine, rank->task,
                                  &(struct dp_control){.kind = kind, .number = yes, .text = text});
}

static void check_fence(struct supervisor *job)
{
    if (job->fencing == job->placement.rank_count) {
        job->fencing = 0;
        for (int rank = 0; rank < job->placement.rank_count; rank++)
            answer(job, &job->ranks[rank], DP_CONTROL_FENCE, true, NULL);
    } else if (job->fencing > 0 && job->early_leaver != NO_RANK && job->state == RUNNING) {
        blame(job, job->early_leaver, EXIT_FAILURE,
              "exited without initialising, while other ranks wait for it");
    }
}

static void on_control(void *supervisor, void *owner, const struct dp_control *message)
{
    struct supervisor *job = supervisor;
    struct rank *rank = owner;
    const int number = (int)(rank - job->ranks);
    const char *found;
    switch (message->kind) {
    case DP_CONTROL_JOINED:
    case DP_CONTROL_LEFT:
        rank->owes_leave = message->kind == DP_CONTROL_JOINED;
        rank->has_left = !rank->owes_leave;
        break;
    case DP_CONTROL_ABORT:
        if (!rank->is_killed)
            blame(job, number, dp_abort_status(message->number), "%s", message->text);
        kill_rank(job, rank);
        break;
    case DP_CONTROL_PHASE:
        dp_timesheet_enter(&job->timesheet, number, (enum dp_phase)message->number, message->version,
                           message->time, message->waited);
        break;
    case DP_CONTROL_COMMITTED:
        job->report.checkpoints++;
        break;
    case DP_CONTROL_RESTORED:
        dp_timesheet_restore(&job->timesheet, message->version);
        DP_APPEND(job->options->heap, job->report.restores, job->report.restore_count,
                  (struct dp_restore){message->time, message->version, (enum dp_level)message->number});
        break;
    case DP_CONTROL_TRIGGERED:
        if (job->schedule.faults[message->number].state == DP_FAULT_PENDING)
            fire(job, &job->schedule.faults[message->number]);
        break;
    case DP_CONTROL_WROTE: /* the live machine's own business */
        break;
    case DP_CONTROL_WITHDRAW:
        dp_directory_withdraw(&job->directory, message->key);
        break;
    case DP_CONTROL_PUBLISH:
        answer(job, rank, message->kind, dp_directory_publish(&job->directory, message->key, message->text),
               NULL);
        break;
    case DP_CONTROL_LOOKUP:
        found = dp_directory_lookup(&job->directory, message->key);
        answer(job, rank, message->kind, found != NULL, found);
        break;
    case DP_CONTROL_FENCE:
        job->fencing++;
        check_fence(job);
        break;
    }
    settle(job);
}

static void judge_exit(struct supervisor *job, int rank, struct dp_ending ending)
{
    if (ending.by_signal && ending.code == SIGKILL && job->state == RUNNING)
        lose_rank(job, rank, DP_EXIT_SIGNAL_BASE + SIGKILL, "killed from outside");
    else if (ending.by_signal)
        blame(job, rank, DP_EXIT_SIGNAL_BASE + ending.code, "ended by signal %d (%s)", ending.code,
              strsignal(ending.code));
    else if (ending.code != 0)
        blame(job, rank, ending.code, "exited with status %d", ending.code);
    else if (job->ranks[rank].owes_leave)
        blame(job, rank, EXIT_FAILURE, "exited without finalising (MPI_Finalize or VELOC_Finalize)");
    else if (job->early_leaver == NO_RANK)
        job->early_leaver = rank;
    check_fence(job);
}

static void on_rank_exit(void *supervisor, void *owner, struct dp_ending ending,
                         const struct dp_ledger *ledger)
{
    struct supervisor *job = supervisor;
    struct rank *rank = owner;
    const int number = (int)(rank - job->ranks);
    rank->task = NULL;
    job->living--;
    dp_timesheet_enter(&job->timesheet, number, DP_PHASE_RUN, DP_ANY_VERSION, now(job), ledger->waited);
    for (int path = 0; path < DP_PATH_COUNT; path++)
        job->report.traffic.messages[path] += ledger->messages[path];
    job->report.traffic.bytes += ledger->bytes;
    job->report.traffic.failovers += ledger->failovers;
    if (!rank->is_killed)
        judge_exit(job, number, ending);
    settle(job);
}

static void on_deadlock(void *supervisor)
{
    struct supervisor *job = supervisor;
    if (job->state == RUNNING) {
        struct dp_task **tasks = DP_NEW_ARRAY(NULL, struct dp_task *, job->placement.rank_count);
        for (int rank = 0; rank < job->placement.rank_count; rank++)
            tasks[rank] = job->ranks[rank].task;
        dp_deadlock_report(job->machine, tasks, job->placement.rank_count);
        dp_free(tasks);
        end_job(job, DP_OUTCOME_DEADLOCK, DP_EXIT_DEADLOCK, 0, "");
    }
    kill_all(job);
    settle(job);
}

static void on_host_change(void *supervisor, int host, bool is_on)
{
    struct supervisor *job = supervisor;
    job->hosts[host].is_off = !is_on;
    if (!is_on && job->state < ENDING && dp_placement_node_on(&job->placement, host) >= 0)
        crash_hosts(job, &host, 1);
    settle(job);
}

static void on_interrupt(void *supervisor, int signal)
{
    struct supervisor *job = supervisor;
    struct dp_error reason;
    dp_error_set(&reason, "interrupted by signal %d (%s)", signal, strsignal(signal));
    if (job->state == ENDING)
        kill_all(job);
    end_job(job, DP_OUTCOME_FAILED, DP_EXIT_SIGNAL_BASE + signal, INTERRUPT_GRACE_SECONDS, reason.text);
    settle(job);
}

static const struct dp_machine_events events = {
    .on_control = on_control,
    .on_exit = on_rank_exit,
    .on_alarm = on_alarm,
    .on_deadlock = on_deadlock,
    .on_host_change = on_host_change,
    .on_interrupt = on_interrupt,
};

/* The whole job */

static bool set_up(struct supervisor *job, struct dp_error *error)
{
    const struct dp_options *options = job->options;
    struct dp_placement *placement = &job->placement;
    if (!dp_place_ranks(placement, job->machine, options, error) ||
        !dp_fault_schedule_init(&job->schedule, job->machine, options, placement, error))
        return false;

    const int cores = job->machine->shared_cores ? job->machine->shared_cores : placement->core_count;
    if (placement->rank_count > cores)
        dp_say("notice: %d ranks share %d core%s", placement->rank_count, cores, cores == 1 ? "" : "s");
    job->job = (struct dp_job){options->facts, placement->node_of_rank, placement->node_names, NULL};
    job->job.facts.rank_count = placement->rank_count;
    job->job.facts.node_count = placement->node_count;
    job->job.facts.is_oversubscribed = placement->rank_count > cores;

    job->report = (struct dp_report){.is_simulated = options->platform != NULL,
                                     .seed = options->facts.seed,
                                     .ranks = placement->rank_count};
    job->ranks = DP_NEW_ARRAY(options->heap, struct rank, placement->rank_count);
    job->hosts = DP_NEW_ARRAY(options->heap, struct host, job->machine->host_count);
    dp_timesheet_init(&job->timesheet, options->heap, placement->rank_count);
    return true;
}

static int conclude(struct supervisor *job)
{
    struct dp_report *report = &job->report;
    if (job->reason.text[0])
        dp_say("%s", job->reason.text);
    if (report->exit_status == DP_EXIT_USAGE && job->culprit == NO_RANK)
        return DP_EXIT_USAGE; /* the job could not be started, so there is nothing to report */

    report->time = dp_timesheet_close(&job->timesheet, report->makespan, job->ended_down);
    if (report->is_simulated)
        report->event_hash =
            dp_hash_mix(dp_hash_add(report->event_hash, job->machine->ops->event_hash(job->machine)));
    dp_fault_schedule_warn_of_unfired(&job->schedule);
    if (report->outcome == DP_OUTCOME_COMPLETED && (report->is_simulated || report->failures > 0))
        dp_report_summarise(report);

    struct dp_error error;
    if (!job->options->report || dp_report_write(report, job->options->report, &error))
        return report->exit_status;
    dp_say("%s", error.text);
    return report->exit_status ? report->exit_status : DP_EXIT_USAGE;
}

int dp_supervise(struct dp_machine *machine, const struct dp_options *options)
{
    struct supervisor job = {.machine = machine, .options = options, .alarm = DP_FOREVER, .culprit = NO_RANK};
    struct dp_error error;
    if (!set_up(&job, &error)) {
        dp_say("%s", error.text);
        return DP_EXIT_USAGE;
    }
    machine->events = &events;
    machine->supervisor = &job;
    dp_directory_init(&job.directory);
    start_ranks(&job);
    settle(&job);
    if (job.state != ENDED)
        machine->ops->run(machine);
    dp_directory_clear(&job.directory);
    return conclude(&job);
}
