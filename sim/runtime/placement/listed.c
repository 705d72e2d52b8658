/* Ranks that follow a list, in its order: a rankfile, each program's own hosts, or a host list that is dealt
 * round as MPICH does. */
#include "runtime/placement/mapper.h"

/* A stop on the way round: so many ranks go to the candidate. */
struct turn {
    int candidate, count;
};

struct lister {
    struct dp_mapper *mapper;
    struct dp_map hosts;
    int *candidate_of_host; /* one more than its number, or 0 */
    struct dp_mapped *dealt;
    int count;
};

static bool apps_have_hosts(const struct dp_options *options)
{
    return options->further_app_count > 0 &&
           options->further_apps[0].first_host < options->policy.hosts.count;
}

bool dp_mapper_is_listed(const struct dp_mapper *mapper)
{
    const struct dp_policy *policy = &mapper->options->policy;
    return policy->rankfile.count > 0 || policy->per_turn || policy->cycles ||
           policy->mapping.is_sequential || apps_have_hosts(mapper->options);
}

static bool find_candidate(const struct lister *lister, const char *name, int *candidate,
                           struct dp_error *error)
{
    const int host = dp_host_index(&lister->hosts, name);
    *candidate = host < 0 ? -1 : lister->candidate_of_host[host] - 1;
    return *candidate >= 0 || DP_FAIL(error, "%s is not among the job's hosts", name);
}

static void place(struct lister *lister, int candidate)
{
    lister->mapper->candidates[candidate].count++;
    const int rank = lister->count;
    DP_APPEND(lister->mapper->heap, lister->dealt, lister->count,
              (struct dp_mapped){.candidate = candidate, .rank = rank});
}

static bool follow_rankfile(struct lister *lister, struct dp_error *error)
{
    const struct dp_rankfile *file = &lister->mapper->options->policy.rankfile;
    const size_t asked = (size_t)dp_options_rank_count(lister->mapper->options);
    if (asked > file->count)
        return DP_FAIL(error, "the rankfile does not place rank %zu", file->count);
    for (size_t rank = 0; rank < (asked ? asked : file->count); rank++) {
        int candidate = file->items[rank].relative_host;
        if (file->items[rank].host && !find_candidate(lister, file->items[rank].host, &candidate, error))
            return DP_FAIL_WITHIN(error, "the rankfile");
        if (candidate >= lister->mapper->candidate_count)
            return DP_FAIL(error, "the rankfile names +n%d, and the job has %d hosts", candidate,
                           lister->mapper->candidate_count);
        place(lister, candidate);
    }
    return true;
}

/* Deals `wanted` ranks round the entries, or round the candidates if there are none. 0 stands for
 * one round. */
static bool deal_round(struct lister *lister, struct dp_host_entries entries, int wanted,
                       struct dp_error *error)
{
    const struct dp_mapper *mapper = lister->mapper;
    const struct dp_policy *policy = &mapper->options->policy;
    const int fixed = policy->mapping.is_sequential ? 1 : policy->per_turn;
    const size_t turn_count = entries.count ? entries.count : (size_t)mapper->candidate_count;
    struct turn *turns = DP_NEW_ARRAY(mapper->heap, struct turn, turn_count);
    int64_t round = 0;
    for (size_t i = 0; i < turn_count; i++) {
        turns[i].candidate = (int)i;
        if (entries.count && !find_candidate(lister, entries.items[i].name, &turns[i].candidate, error))
            return false;
        const int slots = entries.count ? entries.items[i].slots : mapper->candidates[i].slots;
        turns[i].count = fixed ? fixed : slots == DP_UNCOUNTED ? 1 : slots;
        round += turns[i].count;
    }
    if (round == 0)
        return DP_FAIL(error, "the hosts have no slots");
    if (!wanted && round > DP_MOST_RANKS)
        return DP_FAIL(error, "the hosts have more slots than a job may have ranks (%d): give -n",
                       DP_MOST_RANKS);
    if (policy->mapping.is_sequential && wanted > round)
        return DP_FAIL(error, "--map-by seq: %d ranks are more than the %d hosts listed", wanted, (int)round);
    const int end = lister->count + (wanted ? wanted : (int)round);
    for (size_t i = 0; lister->count < end; i = (i + 1) % turn_count)
        for (int left = turns[i].count; left > 0 && lister->count < end; left--)
            place(lister, turns[i].candidate);
    return true;
}

static int ranks_of_app(const struct dp_options *options, size_t app)
{
    return app > 0 ? options->further_apps[app - 1].ranks : options->ranks;
}

static bool follow_apps_hosts(struct lister *lister, struct dp_error *error)
{
    const struct dp_options *options = lister->mapper->options;
    const struct dp_host_entries all = options->policy.hosts;
    for (size_t app = 0, first = 0, end; app <= options->further_app_count; app++, first = end) {
        end = app < options->further_app_count ? options->further_apps[app].first_host : all.count;
        if (first == end)
            return DP_FAIL(error, "--host: give it for every program, or only before the first");
        if (!deal_round(lister, (struct dp_host_entries){all.items + first, end - first},
                        ranks_of_app(options, app), error))
            return false;
    }
    return true;
}

static bool follow(struct lister *lister, struct dp_error *error)
{
    const struct dp_options *options = lister->mapper->options;
    const struct dp_policy *policy = &options->policy;
    if (policy->mapping.per_object || policy->mapping.spans || policy->ranking.tier || policy->ranking.spans)
        return DP_FAIL(error,
                       "the ranks follow a list of hosts, so --map-by and --rank-by cannot deal them too");
    if (policy->rankfile.count > 0)
        return follow_rankfile(lister, error);
    if (apps_have_hosts(options))
        return follow_apps_hosts(lister, error);
    return deal_round(lister, policy->hosts.count ? policy->hosts : policy->hostfile,
                      dp_options_rank_count(options), error);
}

struct dp_mapped *dp_mapper_follow_list(struct dp_mapper *mapper, struct dp_error *error)
{
    const struct dp_options *options = mapper->options;
    struct lister lister = {.mapper = mapper,
                            .hosts = dp_index_hosts(mapper->heap, mapper->machine),
                            .candidate_of_host =
                                DP_NEW_ARRAY(mapper->heap, int, mapper->machine->host_count)};
    for (int i = 0; i < mapper->candidate_count; i++)
        lister.candidate_of_host[mapper->candidates[i].host] = i + 1;
    if (!follow(&lister, error))
        return NULL;
    mapper->process_count = lister.count;
    for (int rank = 0, app = 0, app_end = options->ranks ? options->ranks : lister.count; rank < lister.count;
         rank++) {
        if (rank == app_end)
            app_end += ranks_of_app(options, (size_t)++app);
        lister.dealt[rank].app = app;
    }

    for (int i = 0; i < mapper->candidate_count; i++) {
        struct dp_candidate_host *candidate = &mapper->candidates[i];
        const int most =
            options->policy.per_node ? options->policy.per_node : candidate->most - candidate->busy;
        if ((options->policy.per_node || candidate->most) && candidate->count > most) {
            dp_error_set(error, "not enough slots: %s takes at most %d ranks",
                         dp_candidate_host_name(mapper, candidate), most);
            return NULL;
        }
        if ((options->policy.cycles || options->policy.per_turn) && !options->policy.host_slots)
            candidate->is_counted = false; /* to MPICH, slots are no limit */
    }
    return lister.dealt;
}

static bool bind_as_pinned(const struct dp_mapper *mapper, struct dp_mapped *process, struct dp_error *error)
{
    const struct dp_pinned_rank *pin = &mapper->options->policy.rankfile.items[process->rank];
    const struct dp_candidate_host *candidate = &mapper->candidates[process->candidate];
    const struct dp_tier_objects *tiers = candidate->topology->tiers;
    if (pin->socket >= tiers[DP_OBJECT_SOCKET].count)
        return DP_FAIL(error, "%s has no socket %d", dp_candidate_host_name(mapper, candidate), pin->socket);
    const bool is_in_socket = pin->socket != DP_UNCOUNTED;
    const struct dp_stretch whole =
        is_in_socket ? tiers[DP_OBJECT_SOCKET].pus[pin->socket] : tiers[DP_OBJECT_NODE].pus[0];
    const struct dp_stretch cpus = dp_topology_overlap(candidate->topology, mapper->cpu, whole);
    if (pin->cpus.count == 0) {
        process->bound = is_in_socket ? whole : (struct dp_stretch){0};
        return true;
    }
    if (pin->cpus.first + pin->cpus.count > cpus.count)
        return DP_FAIL(error, "%s%s has no cpu %d", is_in_socket ? "that socket of " : "",
                       dp_candidate_host_name(mapper, candidate), pin->cpus.first + pin->cpus.count - 1);
    const struct dp_stretch *first = &tiers[mapper->cpu].pus[cpus.first + pin->cpus.first];
    const struct dp_stretch *last = first + pin->cpus.count - 1;
    process->bound = (struct dp_stretch){first->first, last->first + last->count - first->first};
    return true;
}

bool dp_mapper_bind_as_listed(struct dp_mapper *mapper, struct dp_error *error)
{
    for (int i = 0; i < mapper->process_count; i++)
        if (!bind_as_pinned(mapper, &mapper->processes[i], error))
            return DP_FAIL_WITHIN(error, "the rankfile's rank %d", mapper->processes[i].rank);
    return true;
}
