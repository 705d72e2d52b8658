/* Mapping: app by app, how many processes each candidate gets; then where on its candidate each one sits. */
#include "runtime/placement/mapper.h"

#include <limits.h>

/* The processes' candidates, in the order in which they were dealt. */
struct dealer {
    struct dp_mapper *mapper;
    struct dp_mapped *dealt;
    int count, app, app_end;
    int *open; /* room for a list of candidates */
};

static int smaller(int64_t a, int64_t b)
{
    return (int)(a < b ? a : b);
}

static int object_count(const struct dp_mapper *mapper, const struct dp_candidate_host *candidate)
{
    return candidate->topology->tiers[mapper->mapping.tier].count;
}

/* Limits on what a candidate takes, each counting what it has already. */
typedef int candidate_limit(const struct dp_mapper *mapper, const struct dp_candidate_host *candidate);

static int hard_limit(const struct dp_mapper *mapper, const struct dp_candidate_host *candidate)
{
    const int per_node = mapper->options->policy.per_node;
    return smaller(candidate->most ? candidate->most - candidate->busy : INT_MAX,
                   per_node ? per_node : INT_MAX);
}

static int slot_limit(const struct dp_mapper *mapper, const struct dp_candidate_host *candidate)
{
    (void)mapper;
    return candidate->share != DP_UNCOUNTED ? candidate->share : candidate->slots - candidate->busy;
}

static int pattern_limit(const struct dp_mapper *mapper, const struct dp_candidate_host *candidate)
{
    return smaller((int64_t)mapper->mapping.per_object * object_count(mapper, candidate),
                   hard_limit(mapper, candidate));
}

static int64_t room_under(const struct dp_mapper *mapper, candidate_limit *limit)
{
    int64_t room = 0;
    for (int i = 0; i < mapper->candidate_count; i++) {
        const int left = limit(mapper, &mapper->candidates[i]) - mapper->candidates[i].count;
        room += left > 0 ? left : 0;
    }
    return room;
}

enum hand { ALL_IT_TAKES, ONE, ONE_PER_OBJECT };

/* Goes round the candidates until the app is placed or all have reached their limits. */
static void deal(struct dealer *dealer, enum hand hand, candidate_limit *limit)
{
    const struct dp_mapper *mapper = dealer->mapper;
    int open_count = mapper->candidate_count;
    for (int i = 0; i < open_count; i++)
        dealer->open[i] = i;
    while (open_count > 0 && dealer->count < dealer->app_end) {
        const int round = open_count;
        open_count = 0;
        for (int i = 0; i < round; i++) {
            struct dp_candidate_host *candidate = &mapper->candidates[dealer->open[i]];
            const int most = limit(mapper, candidate), objects = object_count(mapper, candidate);
            int left = hand == ALL_IT_TAKES ? INT_MAX : hand == ONE || objects == 0 ? 1 : objects;
            for (; left > 0 && candidate->count < most && dealer->count < dealer->app_end;
                 left--, candidate->count++)
                dealer->dealt[dealer->count++] =
                    (struct dp_mapped){.candidate = dealer->open[i], .app = dealer->app};
            if (candidate->count < most)
                dealer->open[open_count++] = dealer->open[i];
        }
    }
}

static bool allows_excess(const struct dp_mapper *mapper)
{
    return mapper->options->oversubscribes || mapper->mapping.allows_excess;
}

static void deal_app(struct dealer *dealer)
{
    const struct dp_mapper *mapper = dealer->mapper;
    const struct dp_mapping *mapping = &mapper->mapping;
    if (mapping->per_object) {
        deal(dealer, ALL_IT_TAKES, pattern_limit);
    } else if (mapping->spans) {
        const bool heeds_slots = dealer->app_end - dealer->count <= room_under(mapper, slot_limit) &&
                                 (mapping->tier == DP_OBJECT_NODE || !allows_excess(mapper));
        deal(dealer, ONE_PER_OBJECT, heeds_slots ? slot_limit : hard_limit);
    } else {
        deal(dealer, ALL_IT_TAKES, slot_limit);
        deal(dealer, ONE, hard_limit);
    }
}

static bool count_processes(struct dp_mapper *mapper, struct dp_error *error)
{
    const struct dp_mapping *mapping = &mapper->mapping;
    int64_t offered = 0;
    for (int i = 0; i < mapper->candidate_count; i++) {
        const struct dp_candidate_host *candidate = &mapper->candidates[i];
        if (mapping->per_object && object_count(mapper, candidate) == 0)
            return DP_FAIL(error, "--map-by: the topology of %s has no %s",
                           dp_candidate_host_name(mapper, candidate), dp_tier_name(mapping->tier));
        offered += mapping->per_object                ? pattern_limit(mapper, candidate)
                   : candidate->share != DP_UNCOUNTED ? candidate->share
                                                      : candidate->slots;
    }
    const int asked = dp_options_rank_count(mapper->options);
    if (mapping->per_object && asked > offered)
        return DP_FAIL(error, "%d ranks are more than the %d that the ppr pattern provides", asked,
                       (int)offered);
    if (!asked && offered > DP_MOST_RANKS)
        return DP_FAIL(error, "the hosts have more slots than a job may have ranks (%d): give -n",
                       DP_MOST_RANKS);
    mapper->process_count = asked ? asked : (int)offered;
    return mapper->process_count > 0 || DP_FAIL(error, "the hosts have no slots");
}

/* With PE it stays at whole nodes, which have room for any width. */
static void choose_default_tier(struct dp_mapper *mapper)
{
    if (!mapper->mapping.names_tier && !mapper->mapping.cpus_per_rank)
        mapper->mapping.tier = mapper->process_count <= 2 ? mapper->cpu : DP_OBJECT_NUMA;
}

static bool check_slots(const struct dp_mapper *mapper, struct dp_error *error)
{
    const bool forbids = mapper->options->policy.mapping.forbids_excess;
    if (allows_excess(mapper) && !forbids)
        return true;
    for (int i = 0; i < mapper->candidate_count; i++) {
        const struct dp_candidate_host *candidate = &mapper->candidates[i];
        const bool is_firm =
            candidate->is_counted || forbids || (candidate->busy > 0 && !mapper->machine->can.host_locally);
        if (is_firm && candidate->count > 0 && candidate->count + candidate->busy > candidate->slots)
            return DP_FAIL(error, "not enough slots: %s has %d, and would get %d of the %d ranks%s",
                           dp_candidate_host_name(mapper, candidate), candidate->slots, candidate->count,
                           mapper->process_count, forbids ? "" : "; --oversubscribe allows that");
    }
    return true;
}

struct dp_stretch dp_mapper_locate(const struct dp_mapper *mapper, const struct dp_topology *topology,
                                   int number)
{
    const struct dp_tier_objects *objects = &topology->tiers[mapper->mapping.tier];
    if (objects->count == 0)
        return topology->tiers[DP_OBJECT_NODE].pus[0];
    const int turn = mapper->mapping.per_object ? number / mapper->mapping.per_object : number;
    return objects->pus[turn % objects->count];
}

/* The turns go on from other jobs' processes, and from those of the virtual nodes before. */
static void settle(const struct dealer *dealer)
{
    struct dp_mapper *mapper = dealer->mapper;
    mapper->processes = DP_NEW_ARRAY(mapper->heap, struct dp_mapped, mapper->process_count);
    int first = 0, all_busy = 0;
    for (int i = 0; i < mapper->candidate_count; i++) {
        mapper->candidates[i].next = mapper->candidates[i].first = first;
        first += mapper->candidates[i].count;
        all_busy += mapper->candidates[i].busy;
    }
    for (int i = 0; i < mapper->process_count; i++) {
        struct dp_candidate_host *candidate = &mapper->candidates[dealer->dealt[i].candidate];
        const int index = candidate->next++;
        const int number =
            mapper->shares_hardware ? all_busy + index : candidate->busy + index - candidate->first;
        mapper->processes[index] = dealer->dealt[i];
        mapper->processes[index].location = dp_mapper_locate(mapper, candidate->topology, number);
    }
}

bool dp_mapper_require(const struct dp_mapper *mapper, enum dp_object_tier tier, const char *option,
                       struct dp_error *error)
{
    for (int i = 0; i < mapper->candidate_count; i++)
        if (mapper->candidates[i].count > 0 && mapper->candidates[i].topology->tiers[tier].count == 0)
            return DP_FAIL(error, "%s: the topology of %s has no %s", option,
                           dp_candidate_host_name(mapper, &mapper->candidates[i]), dp_tier_name(tier));
    return true;
}

static bool map_as_listed(struct dp_mapper *mapper, struct dp_error *error)
{
    const struct dealer dealer = {.mapper = mapper, .dealt = dp_mapper_follow_list(mapper, error)};
    if (!dealer.dealt || !check_slots(mapper, error))
        return false;
    choose_default_tier(mapper);
    settle(&dealer);
    return true;
}

bool dp_mapper_map(struct dp_mapper *mapper, struct dp_error *error)
{
    const struct dp_options *options = mapper->options;
    mapper->mapping = options->policy.mapping;
    for (int i = 0; i < mapper->candidate_count; i++)
        mapper->candidates[i].count = 0;
    if (dp_mapper_is_listed(mapper))
        return map_as_listed(mapper, error);
    if (!count_processes(mapper, error))
        return false;
    choose_default_tier(mapper);

    struct dealer dealer = {.mapper = mapper,
                            .dealt = DP_NEW_ARRAY(mapper->heap, struct dp_mapped, mapper->process_count),
                            .open = DP_NEW_ARRAY(mapper->heap, int, mapper->candidate_count)};
    for (; dealer.count < mapper->process_count; dealer.app++) {
        dealer.app_end += dealer.app > 0   ? options->further_apps[dealer.app - 1].ranks
                          : options->ranks ? options->ranks
                                           : mapper->process_count;
        deal_app(&dealer);
        if (dealer.count < dealer.app_end)
            return DP_FAIL(error, "not enough slots: %s leaves room for %d of the %d ranks",
                           options->policy.per_node ? "--npernode" : "max_slots", dealer.count,
                           mapper->process_count);
    }
    if (!check_slots(mapper, error))
        return false;
    settle(&dealer);
    return true;
}
