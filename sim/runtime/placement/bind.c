/* Binding: in the order of mapping, each process takes the least used object of a tier at its location. */
#include "runtime/placement/mapper.h"

#include <string.h>

struct binder {
    struct dp_mapper *mapper;
    enum dp_object_tier tier;
    int width; /* objects for each process */
    bool allows_overload;

    const struct dp_candidate_host *candidate;
    const struct dp_tier_objects *objects;
    int *users; /* by object */
};

static int cpus_in(const struct binder *binder, struct dp_stretch pus)
{
    return dp_topology_overlap(binder->candidate->topology, binder->mapper->cpu, pus).count;
}

static bool is_full(const struct binder *binder, int object)
{
    return binder->users[object] >= cpus_in(binder, binder->objects->pus[object]);
}

/* The nearest after it that has room, or else before it; failing both, itself. */
static int neighbour_with_room(const struct binder *binder, int object)
{
    for (int other = object; other < binder->objects->count; other++)
        if (!is_full(binder, other))
            return other;
    for (int other = object - 1; other >= 0; other--)
        if (!is_full(binder, other))
            return other;
    return object;
}

static int choose_object(const struct binder *binder, struct dp_stretch location)
{
    struct dp_stretch near = dp_topology_overlap(binder->candidate->topology, binder->tier, location);
    if (near.count == 0)
        near = (struct dp_stretch){0, binder->objects->count};
    int least = near.first;
    for (int object = near.first + 1; object < near.first + near.count; object++)
        if (binder->users[object] < binder->users[least])
            least = object;
    const bool binds_in_place = binder->tier == binder->mapper->mapping.tier && binder->width == 1;
    return binds_in_place ? neighbour_with_room(binder, least) : least;
}

static bool bind_process(struct binder *binder, struct dp_mapped *process, struct dp_error *error)
{
    const char *host = dp_candidate_host_name(binder->mapper, binder->candidate);
    const int first = choose_object(binder, process->location), last = first + binder->width - 1;
    for (int object = first; object <= last; object++) {
        if (object == binder->objects->count)
            return DP_FAIL(error, "%s runs out of cpus for PE=%d at rank %d", host, binder->width,
                           process->rank);
        if (!binder->allows_overload && is_full(binder, object))
            return DP_FAIL(error,
                           "binding rank %d would overload %s %d of %s with more processes than it has cpus; "
                           "--bind-to %s:overload-allowed allows that",
                           process->rank, dp_tier_name(binder->tier), object, host,
                           dp_tier_name(binder->tier));
        binder->users[object]++;
    }
    const struct dp_stretch *pus = binder->objects->pus;
    process->bound =
        (struct dp_stretch){pus[first].first, pus[last].first + pus[last].count - pus[first].first};
    return true;
}

/* Other jobs' processes are taken to be where this job's policy would have put them. */
static void enter_hardware(struct binder *binder, const struct dp_candidate_host *candidate, int busy)
{
    binder->candidate = candidate;
    binder->objects = &candidate->topology->tiers[binder->tier];
    const size_t size = (size_t)binder->objects->count * sizeof *binder->users;
    binder->users = memset(dp_resize(binder->mapper->heap, binder->users, size), 0, size);
    for (int number = 0; number < busy; number++)
        binder->users[choose_object(binder, dp_mapper_locate(binder->mapper, candidate->topology, number))]++;
}

static bool bind_all(struct binder *binder, struct dp_error *error)
{
    const struct dp_mapper *mapper = binder->mapper;
    int all_busy = 0;
    for (int i = 0; i < mapper->candidate_count; i++)
        all_busy += mapper->candidates[i].busy;
    for (int i = 0; i < mapper->process_count; i++) {
        const struct dp_candidate_host *candidate = &mapper->candidates[mapper->processes[i].candidate];
        if (i == 0 || (i == candidate->first && !mapper->shares_hardware))
            enter_hardware(binder, candidate, mapper->shares_hardware ? all_busy : candidate->busy);
        binder->candidate = candidate;
        if (!bind_process(binder, &mapper->processes[i], error))
            return false;
    }
    return true;
}

static bool check_width(const struct dp_mapper *mapper, struct dp_error *error)
{
    const int width = mapper->mapping.cpus_per_rank;
    const struct dp_binding *given = &mapper->options->policy.binding;
    if (given->tier != DP_OBJECT_NODE && given->tier != mapper->cpu)
        return DP_FAIL(error, "PE=%d conflicts with --bind-to %s: it binds to %ss", width,
                       dp_tier_name(given->tier), dp_tier_name(mapper->cpu));
    for (int i = 0; mapper->mapping.tier != DP_OBJECT_NODE && i < mapper->process_count; i++) {
        const struct dp_mapped *process = &mapper->processes[i];
        const int cpus = dp_topology_overlap(mapper->candidates[process->candidate].topology, mapper->cpu,
                                             process->location)
                             .count;
        if (width > cpus)
            return DP_FAIL(error, "PE=%d is larger than the %d cpu%s of the %s that a rank is mapped to",
                           width, cpus, cpus == 1 ? "" : "s", dp_tier_name(mapper->mapping.tier));
    }
    return true;
}

static bool is_oversubscribed(const struct dp_mapper *mapper)
{
    for (int i = 0; i < mapper->candidate_count; i++) {
        const struct dp_candidate_host *candidate = &mapper->candidates[i];
        /* Virtual nodes that were given no slots have the machine's cpus between them. */
        if ((candidate->is_counted || !mapper->shares_hardware) && candidate->count > 0 &&
            candidate->count + candidate->busy > candidate->slots)
            return true;
    }
    return false;
}

static enum dp_object_tier default_tier(const struct dp_mapper *mapper)
{
    const struct dp_mapping *mapping = &mapper->mapping;
    if (mapping->names_tier && !mapping->per_object && mapping->tier != DP_OBJECT_NODE)
        return mapping->tier;
    return mapper->process_count <= 2 ? mapper->cpu : DP_OBJECT_NUMA;
}

/* A default binding that does not fit is dropped. Only a tier that the user named must exist. */
static bool bind_by_default(struct dp_mapper *mapper, struct dp_error *error)
{
    struct binder binder = {.mapper = mapper,
                            .tier = default_tier(mapper),
                            .width = 1,
                            .allows_overload = mapper->options->oversubscribes && !mapper->shares_hardware};
    if (!mapper->may_bind || is_oversubscribed(mapper))
        return true;
    if (!dp_mapper_require(mapper, binder.tier, "binding as --map-by implies", error))
        return false;
    struct dp_error ignored;
    if (!bind_all(&binder, &ignored))
        for (int i = 0; i < mapper->process_count; i++)
            mapper->processes[i].bound = (struct dp_stretch){0};
    return true;
}

bool dp_mapper_bind(struct dp_mapper *mapper, struct dp_error *error)
{
    const struct dp_binding *given = &mapper->options->policy.binding;
    const int width = mapper->mapping.cpus_per_rank;
    if (mapper->options->policy.rankfile.count > 0)
        return dp_mapper_bind_as_listed(mapper, error);
    if (width && !check_width(mapper, error))
        return false;
    if (!given->is_given && !width)
        return bind_by_default(mapper, error);
    struct binder binder = {.mapper = mapper,
                            .tier = given->is_given ? given->tier : mapper->cpu,
                            .width = width          ? width
                                     : given->width ? given->width
                                                    : 1,
                            .allows_overload = given->allows_overload || mapper->options->oversubscribes};
    return binder.tier == DP_OBJECT_NODE ||
           (dp_mapper_require(mapper, binder.tier, "--bind-to", error) && bind_all(&binder, error));
}
