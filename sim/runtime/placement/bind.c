/* Binding: in the order of mapping, each process takes the least used object of a tier at its location. */
#include "runtime/placement/layout.h"

#include <string.h>

struct binder {
    struct dp_mapper *layout;
    enum dp_object_tier tier;
    int width; /* objects for each process */
    bool allows_overload;

    const struct dp_candidate_host *site;
    const struct dp_tier_objects *objects;
    int *users; /* by object */
};

static int cpus_in(const struct binder *binder, struct dp_stretch pus)
{
    return dp_topology_overlap(binder->site->topology, binder->layout->cpu, pus).count;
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
    struct dp_stretch near = dp_topology_overlap(binder->site->topology, binder->tier, location);
    if (near.count == 0)
        near = (struct dp_stretch){0, binder->objects->count};
    int least = near.first;
    for (int object = near.first + 1; object < near.first + near.count; object++)
        if (binder->users[object] < binder->users[least])
            least = object;
    const bool binds_in_place = binder->tier == binder->layout->mapping.tier && binder->width == 1;
    return binds_in_place ? neighbour_with_room(binder, least) : least;
}

static bool bind_process(struct binder *binder, struct dp_mapped *process, struct dp_error *error)
{
    const char *host = dp_candidate_host_name(binder->layout, binder->site);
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
static void enter_hardware(struct binder *binder, const struct dp_candidate_host *site, int busy)
{
    binder->site = site;
    binder->objects = &site->topology->tiers[binder->tier];
    const size_t size = (size_t)binder->objects->count * sizeof *binder->users;
    binder->users = memset(dp_resize(binder->layout->heap, binder->users, size), 0, size);
    for (int number = 0; number < busy; number++)
        binder->users[choose_object(binder, dp_mapper_locate(binder->layout, site->topology, number))]++;
}

static bool bind_all(struct binder *binder, struct dp_error *error)
{
    const struct dp_mapper *layout = binder->layout;
    int all_busy = 0;
    for (int i = 0; i < layout->site_count; i++)
        all_busy += layout->sites[i].busy;
    for (int i = 0; i < layout->process_count; i++) {
        const struct dp_candidate_host *site = &layout->sites[layout->processes[i].site];
        if (i == 0 || (i == site->first && !layout->shares_hardware))
            enter_hardware(binder, site, layout->shares_hardware ? all_busy : site->busy);
        binder->site = site;
        if (!bind_process(binder, &layout->processes[i], error))
            return false;
    }
    return true;
}

static bool check_width(const struct dp_mapper *layout, struct dp_error *error)
{
    const int width = layout->mapping.cpus_per_rank;
    const struct dp_binding *given = &layout->options->policy.binding;
    if (given->tier != DP_OBJECT_NODE && given->tier != layout->cpu)
        return DP_FAIL(error, "PE=%d conflicts with --bind-to %s: it binds to %ss", width,
                       dp_tier_name(given->tier), dp_tier_name(layout->cpu));
    for (int i = 0; layout->mapping.tier != DP_OBJECT_NODE && i < layout->process_count; i++) {
        const struct dp_mapped *process = &layout->processes[i];
        const int cpus =
            dp_topology_overlap(layout->sites[process->site].topology, layout->cpu, process->location).count;
        if (width > cpus)
            return DP_FAIL(error, "PE=%d is larger than the %d cpu%s of the %s that a rank is mapped to",
                           width, cpus, cpus == 1 ? "" : "s", dp_tier_name(layout->mapping.tier));
    }
    return true;
}

static bool is_oversubscribed(const struct dp_mapper *layout)
{
    for (int i = 0; i < layout->site_count; i++) {
        const struct dp_candidate_host *site = &layout->sites[i];
        /* Virtual nodes that were given no slots have the machine's cpus between them. */
        if ((site->is_counted || !layout->shares_hardware) && site->count > 0 &&
            site->count + site->busy > site->slots)
            return true;
    }
    return false;
}

static enum dp_object_tier default_tier(const struct dp_mapper *layout)
{
    const struct dp_mapping *mapping = &layout->mapping;
    if (mapping->names_tier && !mapping->per_object && mapping->tier != DP_OBJECT_NODE)
        return mapping->tier;
    return layout->process_count <= 2 ? layout->cpu : DP_OBJECT_NUMA;
}

/* A default binding that does not fit is dropped. Only a tier that the user named must exist. */
static bool bind_by_default(struct dp_mapper *layout, struct dp_error *error)
{
    struct binder binder = {.layout = layout,
                            .tier = default_tier(layout),
                            .width = 1,
                            .allows_overload = layout->options->oversubscribes && !layout->shares_hardware};
    if (!layout->may_bind || is_oversubscribed(layout))
        return true;
    if (!dp_mapper_require(layout, binder.tier, "binding as --map-by implies", error))
        return false;
    struct dp_error ignored;
    if (!bind_all(&binder, &ignored))
        for (int i = 0; i < layout->process_count; i++)
            layout->processes[i].bound = (struct dp_stretch){0};
    return true;
}

bool dp_mapper_bind(struct dp_mapper *layout, struct dp_error *error)
{
    const struct dp_binding *given = &layout->options->policy.binding;
    const int width = layout->mapping.cpus_per_rank;
    if (layout->options->policy.rankfile.count > 0)
        return dp_mapper_bind_as_listed(layout, error);
    if (width && !check_width(layout, error))
        return false;
    if (!given->is_given && !width)
        return bind_by_default(layout, error);
    struct binder binder = {.layout = layout,
                            .tier = given->is_given ? given->tier : layout->cpu,
                            .width = width          ? width
                                     : given->width ? given->width
                                                    : 1,
                            .allows_overload = given->allows_overload || layout->options->oversubscribes};
    return binder.tier == DP_OBJECT_NODE ||
           (dp_mapper_require(layout, binder.tier, "--bind-to", error) && bind_all(&binder, error));
}
