#include "runtime/schedule.h"

static bool plan(struct dp_planned_fault *planned, struct dp_machine *machine, int rank_count,
                 struct dp_error *error)
{
    const struct dp_fault *fault = planned->fault;
    if (dp_fault_is_outage(fault) && !machine->ops->check_outage)
        return DP_FAIL(error, "a live job has no links: simulate with --platform, or use a break fault");
    if (dp_fault_is_outage(fault) && !machine->ops->check_outage(machine, &fault->outage, error))
        return false;
    if (fault->rank >= rank_count)
        return DP_FAIL(error, "the job's ranks go from 0 to %d", rank_count - 1);
    for (size_t i = 0; i < fault->hosts.count; i++)
        if (!dp_find_host(machine, fault->hosts.items[i], &planned->hosts[i], error))
            return false;
    return true;
}

bool dp_fault_schedule_init(struct dp_fault_schedule *schedule, struct dp_machine *machine,
                            const struct dp_options *options, const struct dp_placement *placement,
                            struct dp_error *error)
{
    *schedule = (struct dp_fault_schedule){
        .heap = options->heap,
        .faults = DP_NEW_ARRAY(options->heap, struct dp_planned_fault, options->fault_count),
        .count = options->fault_count,
    };
    for (size_t i = 0; i < schedule->count; i++) {
        const struct dp_fault *fault = &options->faults[i];
        schedule->faults[i].fault = fault;
        schedule->faults[i].hosts = DP_NEW_ARRAY(options->heap, int, fault->hosts.count);
        if (!plan(&schedule->faults[i], machine, placement->rank_count, error))
            return DP_FAIL_WITHIN(error, "--fault '%s'", fault->text);
    }
    return true;
}

static bool strikes(const struct dp_planned_fault *planned, const struct dp_placement *placement, int rank)
{
    if (planned->fault->hosts.count == 0) /* a link goes by the phases of rank 0 */
        return planned->fault->rank == rank;
    for (size_t i = 0; i < planned->fault->hosts.count; i++)
        if (planned->hosts[i] == placement->host_of_node[placement->node_of_rank[rank]])
            return true;
    return false;
}

/* Only its victim can carry out a corruption, so that one watches the clock itself. */
static bool is_on_our_clock(const struct dp_fault *fault)
{
    return fault->at >= 0 && fault->kind != DP_FAULT_CORRUPT;
}

void dp_fault_schedule_arm(struct dp_fault_schedule *schedule, const struct dp_placement *placement,
                           struct dp_job *job)
{
    dp_free(schedule->triggers);
    schedule->triggers = NULL;
    job->facts.trigger_count = 0;
    for (size_t i = 0; i < schedule->count; i++) {
        const struct dp_fault *fault = schedule->faults[i].fault;
        if (schedule->faults[i].state != DP_FAULT_PENDING || is_on_our_clock(fault))
            continue;
        for (int rank = 0; rank < placement->rank_count; rank++)
            if (strikes(&schedule->faults[i], placement, rank))
                DP_APPEND(
                    schedule->heap, schedule->triggers, job->facts.trigger_count,
                    (struct dp_trigger){.fault = (int)i,
                                        .rank = rank,
                                        .at = fault->at >= 0 ? schedule->origin + fault->at : -1,
                                        .version = fault->version,
                                        .phase = fault->phase,
                                        .progress = fault->progress,
                                        .corrupts = fault->kind == DP_FAULT_CORRUPT,
                                        .spares = dp_fault_is_outage(fault) || fault->kind == DP_FAULT_BREAK,
                                        .level = fault->level});
    }
    job->triggers = schedule->triggers;
}

struct dp_planned_fault *dp_fault_schedule_next(const struct dp_fault_schedule *schedule)
{
    struct dp_planned_fault *next = NULL;
    for (size_t i = 0; i < schedule->count; i++) {
        struct dp_planned_fault *planned = &schedule->faults[i];
        if (planned->state == DP_FAULT_PENDING && is_on_our_clock(planned->fault) &&
            (!next || planned->fault->at < next->fault->at))
            next = planned;
    }
    return next;
}
