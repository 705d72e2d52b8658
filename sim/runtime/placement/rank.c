/* Ranking: app by app, the objects of a tier take turns to number the first unranked process that is
 * on them. */
#include "runtime/placement/mapper.h"

enum { UNRANKED = -1 };

struct turn {
    struct dp_stretch pus;
    int next, end; /* the processes that the object has yet to look at */
};

struct ranker {
    struct dp_mapper *mapper;
    struct dp_ranking ranking;
    struct turn *turns;
    size_t turn_count;
    int next_rank;
};

static bool overlap(struct dp_stretch a, struct dp_stretch b)
{
    return a.first < b.first + b.count && b.first < a.first + a.count;
}

/* False if the object has no process left. */
static bool take_turn(struct ranker *ranker, struct turn *turn)
{
    while (turn->next < turn->end) {
        struct dp_mapped *process = &ranker->mapper->processes[turn->next++];
        if (process->rank == UNRANKED && overlap(process->location, turn->pus)) {
            process->rank = ranker->next_rank++;
            if (!ranker->ranking.fills)
                return true;
        }
    }
    return false;
}

static void play_rounds(struct ranker *ranker)
{
    while (ranker->turn_count > 0) {
        const size_t round = ranker->turn_count;
        ranker->turn_count = 0;
        for (size_t i = 0; i < round; i++)
            if (take_turn(ranker, &ranker->turns[i]))
                ranker->turns[ranker->turn_count++] = ranker->turns[i];
    }
}

static void add_turns(struct ranker *ranker, const struct dp_candidate_host *candidate)
{
    const struct dp_tier_objects *objects = &candidate->topology->tiers[ranker->ranking.tier];
    const struct dp_tier_objects *takers =
        objects->count ? objects : &candidate->topology->tiers[DP_OBJECT_NODE];
    for (int i = 0; i < takers->count && candidate->next < candidate->app_end; i++)
        DP_APPEND(ranker->mapper->heap, ranker->turns, ranker->turn_count,
                  (struct turn){takers->pus[i], candidate->next, candidate->app_end});
}

static void rank_app(struct ranker *ranker, int app)
{
    const struct dp_mapper *mapper = ranker->mapper;
    for (int i = 0; i < mapper->candidate_count; i++) {
        struct dp_candidate_host *candidate = &mapper->candidates[i];
        candidate->next = candidate->app_end = app == 0 ? candidate->first : candidate->app_end;
        while (candidate->app_end < candidate->first + candidate->count &&
               mapper->processes[candidate->app_end].app == app)
            mapper->processes[candidate->app_end++].rank = UNRANKED;
        add_turns(ranker, candidate);
        if (!ranker->ranking.spans)
            play_rounds(ranker);
    }
    play_rounds(ranker);

    /* A tier need not cover the whole node. */
    for (int i = 0; i < mapper->candidate_count; i++)
        for (int index = mapper->candidates[i].next; index < mapper->candidates[i].app_end; index++)
            if (mapper->processes[index].rank == UNRANKED)
                mapper->processes[index].rank = ranker->next_rank++;
}

static struct dp_ranking default_ranking(const struct dp_mapping *mapping)
{
    if (!mapping->names_tier || mapping->per_object)
        return (struct dp_ranking){.tier = DP_OBJECT_NODE};
    return (struct dp_ranking){.tier = mapping->tier,
                               .spans = mapping->spans && mapping->tier == DP_OBJECT_NODE};
}

bool dp_mapper_rank(struct dp_mapper *mapper, struct dp_error *error)
{
    struct dp_ranking given = mapper->options->policy.ranking;
    if (given.follows_mapping)
        given.tier = mapper->mapping.tier;
    if (!dp_mapper_require(mapper, given.tier, "--rank-by", error))
        return false;
    struct ranker ranker = {.mapper = mapper,
                            .ranking = given.is_given ? given : default_ranking(&mapper->mapping)};
    for (int app = 0; ranker.next_rank < mapper->process_count; app++)
        rank_app(&ranker, app);
    return true;
}
