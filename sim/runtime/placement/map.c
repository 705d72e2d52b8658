/* Mapping: app by app, how many processes each site gets; then where on its site each one sits. */
#include "runtime/placement/layout.h"

#include <limits.h>

/* The processes' sites, in the order in which they were dealt. */
struct dealer {
    struct dp_mapper *layout;
    struct dp_mapped *dealt;
    int count, app, app_end;
    int *open; /* room for a list of sites */
};

static int smaller(int64_t a, int64_t b)
{
    return (int)(a < b ? a : b);
}

static int object_count(const struct dp_mapper *layout, const struct dp_candidate_host *site)
{
    return site->topology->tiers[layout->mapping.tier].count;
}

/* Limits on what a site takes, each counting what it has already. */
typedef int site_limit(const struct dp_mapper *layout, const struct dp_candidate_host *site);

static int hard_limit(const struct dp_mapper *layout, const struct dp_candidate_host *site)
{
    const int per_node = layout->options->policy.per_node;
    return smaller(site->most ? site->most - site->busy : INT_MAX, per_node ? per_node : INT_MAX);
}

static int slot_limit(const struct dp_mapper *layout, const struct dp_candidate_host *site)
{
    (void)layout;
    return site->share != DP_UNCOUNTED ? site->share : site->slots - site->busy;
}

static int pattern_limit(const struct dp_mapper *layout, const struct dp_candidate_host *site)
{
    return smaller((int64_t)layout->mapping.per_object * object_count(layout, site),
                   hard_limit(layout, site));
}

static int64_t room_under(const struct dp_mapper *layout, site_limit *limit)
{
    int64_t room = 0;
    for (int i = 0; i < layout->site_count; i++) {
        const int left = limit(layout, &layout->sites[i]) - layout->sites[i].count;
        room += left > 0 ? left : 0;
    }
    return room;
}

enum hand { ALL_IT_TAKES, ONE, ONE_PER_OBJECT };

/* Goes round the sites until the app is placed or all have reached their limits. */
static void deal(struct dealer *dealer, enum hand hand, site_limit *limit)
{
    const struct dp_mapper *layout = dealer->layout;
    int open_count = layout->site_count;
    for (int i = 0; i < open_count; i++)
        dealer->open[i] = i;
    while (open_count > 0 && dealer->count < dealer->app_end) {
        const int round = open_count;
        open_count = 0;
        for (int i = 0; i < round; i++) {
            struct dp_candidate_host *site = &layout->sites[dealer->open[i]];
            const int most = limit(layout, site), objects = object_count(layout, site);
            int left = hand == ALL_IT_TAKES ? INT_MAX : hand == ONE || objects == 0 ? 1 : objects;
            for (; left > 0 && site->count < most && dealer->count < dealer->app_end; left--, site->count++)
                dealer->dealt[dealer->count++] =
                    (struct dp_mapped){.site = dealer->open[i], .app = dealer->app};
            if (site->count < most)
                dealer->open[open_count++] = dealer->open[i];
        }
    }
}

static bool allows_excess(const struct dp_mapper *layout)
{
    return layout->options->oversubscribes || layout->mapping.allows_excess;
}

static void deal_app(struct dealer *dealer)
{
    const struct dp_mapper *layout = dealer->layout;
    const struct dp_mapping *mapping = &layout->mapping;
    if (mapping->per_object) {
        deal(dealer, ALL_IT_TAKES, pattern_limit);
    } else if (mapping->spans) {
        const bool heeds_slots = dealer->app_end - dealer->count <= room_under(layout, slot_limit) &&
                                 (mapping->tier == DP_OBJECT_NODE || !allows_excess(layout));
        deal(dealer, ONE_PER_OBJECT, heeds_slots ? slot_limit : hard_limit);
    } else {
        deal(dealer, ALL_IT_TAKES, slot_limit);
        deal(dealer, ONE, hard_limit);
    }
}

static bool count_processes(struct dp_mapper *layout, struct dp_error *error)
{
    const struct dp_mapping *mapping = &layout->mapping;
    int64_t offered = 0;
    for (int i = 0; i < layout->site_count; i++) {
        const struct dp_candidate_host *site = &layout->sites[i];
        if (mapping->per_object && object_count(layout, site) == 0)
            return DP_FAIL(error, "--map-by: the topology of %s has no %s",
                           dp_candidate_host_name(layout, site), dp_tier_name(mapping->tier));
        offered += mapping->per_object           ? pattern_limit(layout, site)
                   : site->share != DP_UNCOUNTED ? site->share
                                                 : site->slots;
    }
    const int asked = dp_options_rank_count(layout->options);
    if (mapping->per_object && asked > offered)
        return DP_FAIL(error, "%d ranks are more than the %d that the ppr pattern provides", asked,
                       (int)offered);
    if (!asked && offered > DP_MOST_RANKS)
        return DP_FAIL(error, "the hosts have more slots than a job may have ranks (%d): give -n",
                       DP_MOST_RANKS);
    layout->process_count = asked ? asked : (int)offered;
    return layout->process_count > 0 || DP_FAIL(error, "the hosts have no slots");
}

/* With PE it stays at whole nodes, which have room for any width. */
static void choose_default_tier(struct dp_mapper *layout)
{
    if (!layout->mapping.names_tier && !layout->mapping.cpus_per_rank)
        layout->mapping.tier = layout->process_count <= 2 ? layout->cpu : DP_OBJECT_NUMA;
}

static bool check_slots(const struct dp_mapper *layout, struct dp_error *error)
{
    const bool forbids = layout->options->policy.mapping.forbids_excess;
    if (allows_excess(layout) && !forbids)
        return true;
    for (int i = 0; i < layout->site_count; i++) {
        const struct dp_candidate_host *site = &layout->sites[i];
        const bool is_firm =
            site->is_counted || forbids || (site->busy > 0 && !layout->machine->can.host_locally);
        if (is_firm && site->count > 0 && site->count + site->busy > site->slots)
            return DP_FAIL(error, "not enough slots: %s has %d, and would get %d of the %d ranks%s",
                           dp_candidate_host_name(layout, site), site->slots, site->count,
                           layout->process_count, forbids ? "" : "; --oversubscribe allows that");
    }
    return true;
}

struct dp_stretch dp_mapper_locate(const struct dp_mapper *layout, const struct dp_topology *topology,
                                   int number)
{
    const struct dp_tier_objects *objects = &topology->tiers[layout->mapping.tier];
    if (objects->count == 0)
        return topology->tiers[DP_OBJECT_NODE].pus[0];
    const int turn = layout->mapping.per_object ? number / layout->mapping.per_object : number;
    return objects->pus[turn % objects->count];
}

/* The turns go on from other jobs' processes, and from those of the virtual nodes before. */
static void settle(const struct dealer *dealer)
{
    struct dp_mapper *layout = dealer->layout;
    layout->processes = DP_NEW_ARRAY(layout->heap, struct dp_mapped, layout->process_count);
    int first = 0, all_busy = 0;
    for (int i = 0; i < layout->site_count; i++) {
        layout->sites[i].next = layout->sites[i].first = first;
        first += layout->sites[i].count;
        all_busy += layout->sites[i].busy;
    }
    for (int i = 0; i < layout->process_count; i++) {
        struct dp_candidate_host *site = &layout->sites[dealer->dealt[i].site];
        const int index = site->next++;
        const int number = layout->shares_hardware ? all_busy + index : site->busy + index - site->first;
        layout->processes[index] = dealer->dealt[i];
        layout->processes[index].location = dp_mapper_locate(layout, site->topology, number);
    }
}

bool dp_mapper_require(const struct dp_mapper *layout, enum dp_object_tier tier, const char *option,
                       struct dp_error *error)
{
    for (int i = 0; i < layout->site_count; i++)
        if (layout->sites[i].count > 0 && layout->sites[i].topology->tiers[tier].count == 0)
            return DP_FAIL(error, "%s: the topology of %s has no %s", option,
                           dp_candidate_host_name(layout, &layout->sites[i]), dp_tier_name(tier));
    return true;
}

static bool map_as_listed(struct dp_mapper *layout, struct dp_error *error)
{
    const struct dealer dealer = {.layout = layout, .dealt = dp_mapper_follow_list(layout, error)};
    if (!dealer.dealt || !check_slots(layout, error))
        return false;
    choose_default_tier(layout);
    settle(&dealer);
    return true;
}

bool dp_mapper_map(struct dp_mapper *layout, struct dp_error *error)
{
    const struct dp_options *options = layout->options;
    layout->mapping = options->policy.mapping;
    for (int i = 0; i < layout->site_count; i++)
        layout->sites[i].count = 0;
    if (dp_mapper_is_listed(layout))
        return map_as_listed(layout, error);
    if (!count_processes(layout, error))
        return false;
    choose_default_tier(layout);

    struct dealer dealer = {.layout = layout,
                            .dealt = DP_NEW_ARRAY(layout->heap, struct dp_mapped, layout->process_count),
                            .open = DP_NEW_ARRAY(layout->heap, int, layout->site_count)};
    for (; dealer.count < layout->process_count; dealer.app++) {
        dealer.app_end += dealer.app > 0   ? options->further_apps[dealer.app - 1].ranks
                          : options->ranks ? options->ranks
                                           : layout->process_count;
        deal_app(&dealer);
        if (dealer.count < dealer.app_end)
            return DP_FAIL(error, "not enough slots: %s leaves room for %d of the %d ranks",
                           options->policy.per_node ? "--npernode" : "max_slots", dealer.count,
                           layout->process_count);
    }
    if (!check_slots(layout, error))
        return false;
    settle(&dealer);
    return true;
}
