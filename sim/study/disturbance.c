#include "study/disturbance.h"

#include <math.h>
#include <string.h>

enum { MOST_FAULTS = 3, MOST_DELAYS = DP_MOST_DISTURBANCES - MOST_FAULTS - 1 };

static const double SHORTEST_DELAY = 1e-6;

static double number_in(const json_t *object, const char *field)
{
    return json_number_value(json_object_get(object, field));
}

struct dp_target dp_target_of(const struct dp_options *job, const json_t *report)
{
    const int allowed = job->restarts - (int)job->fault_count;
    return (struct dp_target){.heap = job->heap,
                              .random = dp_random_stream(job->facts.seed, "exploration"),
                              .most_faults = allowed < MOST_FAULTS ? allowed : MOST_FAULTS,
                              .longest_cut = job->facts.params.failover_timeout / (4 * MOST_FAULTS),
                              .ranks = (int)fmax(1, number_in(report, "ranks")),
                              .makespan = number_in(report, "makespan"),
                              .messages = number_in(report, "messages"),
                              .takes_checkpoints = number_in(report, "checkpoints") > 0};
}

static void remember(struct dp_heap *heap, struct dp_words *known, const char *word)
{
    if (word && !dp_words_hold(*known, word))
        dp_words_add(heap, known, word, strlen(word));
}

void dp_target_learn(struct dp_target *target, const json_t *report)
{
    const json_t *first_fault = json_array_get(json_object_get(report, "faults"), 0);
    remember(target->heap, &target->hosts, json_string_value(json_object_get(first_fault, "host")));
    const json_t *restores = json_object_get(report, "restores");
    for (size_t i = 0; i < json_array_size(restores); i++)
        remember(target->heap, &target->versions,
                 dp_format(target->heap, "%.0f", number_in(json_array_get(restores, i), "version")));
}

static int below(struct dp_target *target, int bound)
{
    return (int)dp_random_below(&target->random, (uint64_t)bound);
}

static bool one_in(struct dp_target *target, int odds)
{
    return below(target, odds) == 0;
}

/* Every order of magnitude is as likely. */
static double between(struct dp_target *target, double least, double most)
{
    return least * pow(most / least, dp_random_fraction(&target->random));
}

static const char *any_of(struct dp_target *target, struct dp_words words)
{
    return words.items[below(target, (int)words.count)];
}

/* Rank 0 often has a part of its own. */
static int draw_rank(struct dp_target *target)
{
    return one_in(target, 4) ? 0 : below(target, target->ranks);
}

static struct dp_disturbance draw_delay(struct dp_target *target)
{
    const double longest = 2 * target->makespan + 100 * SHORTEST_DELAY;
    const double seconds = between(target, one_in(target, 2) ? longest / 8 : SHORTEST_DELAY, longest);
    struct dp_text text = {.heap = target->heap};
    const int from = below(target, target->ranks), to = draw_rank(target);
    dp_text_print(&text, "from=%d", from);
    if (to != from && !one_in(target, 4))
        dp_text_print(&text, " to=%d", to);
    if (one_in(target, 2))
        dp_text_print(&text, " frame=%d", (int)between(target, 1, 4 + 2 * target->messages / target->ranks));
    dp_text_print(&text, " by=%.3gs", seconds);
    const double most_frames = 4 * (target->messages + 16) * (1 + MOST_FAULTS);
    return (struct dp_disturbance){"delay", text.bytes, seconds * most_frames};
}

static void add_moment(struct dp_target *target, bool follows_a_fault, struct dp_text *text)
{
    static const char *const progresses[] = {"0", "0.25", "0.5", "0.75", "1"};
    if (!target->takes_checkpoints || one_in(target, 2)) {
        dp_text_print(text, " at=%.4gs", target->makespan * dp_random_fraction(&target->random));
        return;
    }
    if (follows_a_fault && !one_in(target, 3)) {
        dp_text_print(text, " during=restart");
    } else {
        dp_text_print(text, " during=%s", one_in(target, 3) ? "flush" : "checkpoint");
        if (target->versions.count > 0 && !one_in(target, 4))
            dp_text_print(text, " version=%s", any_of(target, target->versions));
    }
    dp_text_print(text, " progress=%s", progresses[below(target, DP_COUNT_OF(progresses))]);
}

static struct dp_disturbance draw_fault(struct dp_target *target, bool follows_a_fault)
{
    struct dp_text text = {.heap = target->heap};
    double cost = 0;
    if (target->hosts.count == 0 || one_in(target, 2)) {
        dp_text_print(&text, "kill rank=%d", draw_rank(target));
    } else if (target->longest_cut > 0 && one_in(target, 4)) {
        const double seconds = between(target, target->longest_cut / 1000, target->longest_cut);
        dp_text_print(&text, "cut host=%s for=%.3gs", any_of(target, target->hosts), seconds);
        cost = 4 * seconds; /* a route is tried ever less often */
    } else {
        dp_text_print(&text, "crash host=%s", any_of(target, target->hosts));
    }
    add_moment(target, follows_a_fault, &text);
    return (struct dp_disturbance){"fault", text.bytes, cost};
}

struct dp_plan dp_plan_draw(struct dp_target *target)
{
    struct dp_plan plan = {0};
    const int faults =
        target->most_faults > 0 && !one_in(target, 4) ? 1 + below(target, target->most_faults) : 0;
    const int delays = faults > 0 && !one_in(target, 3) ? 0 : 1 + below(target, MOST_DELAYS);
    for (int i = 0; i < faults; i++)
        plan.items[plan.count++] = draw_fault(target, i > 0);
    for (int i = 0; i < delays; i++)
        plan.items[plan.count++] = draw_delay(target);
    if (one_in(target, 5))
        plan.items[plan.count++] = (struct dp_disturbance){"unbuffered", "true", 0};
    return plan;
}
