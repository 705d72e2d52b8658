#include "runtime/faults/crashes.h"

#include "base/text/units.h"

#include <float.h>

/* The machine has been running, and failing, since long before the job started. */
enum { GAPS_BEFORE_THE_JOB = 200 };

/* Lists the groups that hold any of the job's hosts in `victims`, by their first hosts. */
static void list_groups(struct dp_crashes *crashes, struct dp_crash_source *source)
{
    bool *is_listed = DP_NEW_ARRAY(NULL, bool, dp_machine_host_room(crashes->machine));
    int count = 0;
    for (int node = 0; node < crashes->placement->node_count; node++) {
        const int host = crashes->placement->host_of_node[node], first = host - host % source->group_size;
        if (!is_listed[first])
            crashes->victims[count++] = first;
        is_listed[first] = true;
    }
    dp_free(is_listed);
    source->group_count = count;
}

static double draw_gap(struct dp_crash_source *source, double shape)
{
    const double mean = source->mtbf / source->group_count;
    if (shape == 1)
        return dp_random_exponential(&source->gaps, mean);
    return mean / tgamma(1 + 1 / shape) * pow(dp_random_exponential(&source->gaps, 1), 1 / shape);
}

static void start_source(struct dp_crashes *crashes, struct dp_crash_source *source, const char *victim)
{
    const struct dp_options *options = crashes->options;
    const char *job = options->name ? options->name : ""; /* jobs that share a seed do not share their luck */
    const char *kind = source == crashes->sources ? "" : "rack ";
    source->gaps = dp_random_stream(options->facts.seed,
                                    dp_format(options->heap, "time between %scrashes%s", kind, job));
    source->victims =
        dp_random_stream(options->facts.seed, dp_format(options->heap, "crashed %s%s", victim, job));
    source->due_at = DP_FOREVER;
    if (source->mtbf <= 0)
        return;
    list_groups(crashes, source);
    const bool has_memory = options->weibull_shape != 1;
    source->due_at =
        has_memory ? -fmin(GAPS_BEFORE_THE_JOB * source->mtbf / source->group_count, DBL_MAX) : 0;
    do
        source->due_at += draw_gap(source, options->weibull_shape);
    while (source->due_at < 0);
}

/* A bare number that is no host's name counts the hosts from 0. */
static int logged_host(const struct dp_machine *machine, const struct dp_map *hosts, const char *name)
{
    int64_t host = dp_host_index(hosts, name);
    struct dp_error no_number;
    if (host < 0)
        dp_parse_integer(name, 0, machine->host_count - 1, &host, &no_number);
    return (int)host;
}

static bool find_logged_hosts(struct dp_crashes *crashes, struct dp_error *error)
{
    const struct dp_failure_log *log = &crashes->options->failure_log;
    const struct dp_machine *machine = crashes->machine;
    struct dp_map hosts = dp_index_hosts(NULL, machine);
    crashes->logged_hosts = DP_NEW_ARRAY(crashes->options->heap, int, log->count);
    const struct dp_logged_failure *stranger = NULL;
    size_t unknown = 0;
    for (size_t i = 0; i < log->count; i++) {
        crashes->logged_hosts[i] = logged_host(machine, &hosts, log->failures[i].host);
        if (crashes->logged_hosts[i] < 0 && unknown++ == 0)
            stranger = &log->failures[i];
    }
    dp_map_clear(&hosts);
    return !stranger ||
           DP_FAIL(
               error,
               "%s:%d: there is no host '%s', as they go from %s to %s; mend or remove the %zu of the %zu "
               "failures that strike no host",
               log->path, stranger->line, stranger->host, machine->hosts[0].name,
               machine->hosts[machine->host_count - 1].name, unknown, log->count);
}

bool dp_crashes_init(struct dp_crashes *crashes, const struct dp_machine *machine,
                     const struct dp_options *options, const struct dp_placement *placement,
                     struct dp_error *error)
{
    *crashes = (struct dp_crashes){
        .options = options,
        .machine = machine,
        .placement = placement,
        .sources = {{.mtbf = options->facts.mtbf, .group_size = 1},
                    {.mtbf = options->rack_mtbf, .group_size = options->rack_size}},
        .paused_at = DP_FOREVER,
        .victims = DP_NEW_ARRAY(options->heap, int, dp_machine_host_room(machine)),
    };
    start_source(crashes, &crashes->sources[0], "node");
    start_source(crashes, &crashes->sources[1], "rack");
    return options->failure_log.count == 0 || find_logged_hosts(crashes, error);
}

void dp_crashes_pause(struct dp_crashes *crashes, double now)
{
    crashes->paused_at = fmin(crashes->paused_at, now);
}

void dp_crashes_resume(struct dp_crashes *crashes, double now)
{
    for (size_t i = 0; crashes->paused_at < now && i < DP_COUNT_OF(crashes->sources); i++)
        crashes->sources[i].due_at += now - crashes->paused_at;
    crashes->paused_at = DP_FOREVER;
    dp_crashes_recount(crashes, now);
}

void dp_crashes_recount(struct dp_crashes *crashes, double now)
{
    for (size_t i = 0; i < DP_COUNT_OF(crashes->sources); i++) {
        struct dp_crash_source *source = &crashes->sources[i];
        const int before = source->group_count;
        if (source->mtbf > 0)
            list_groups(crashes, source);
        if (source->group_count != before)
            source->due_at = now + (source->due_at - now) * before / source->group_count;
    }
}

static double next_logged_time(const struct dp_crashes *crashes)
{
    const struct dp_failure_log *log = &crashes->options->failure_log;
    return crashes->next_logged < log->count ? log->failures[crashes->next_logged].time : DP_FOREVER;
}

double dp_crashes_next(const struct dp_crashes *crashes)
{
    const double drawn = fmin(crashes->sources[0].due_at, crashes->sources[1].due_at);
    return fmin(next_logged_time(crashes), crashes->paused_at == DP_FOREVER ? drawn : DP_FOREVER);
}

/* Those of one moment are one crash. */
static size_t take_logged(struct dp_crashes *crashes)
{
    const size_t room = (size_t)dp_machine_host_room(crashes->machine);
    size_t count = 0;
    for (const double time = next_logged_time(crashes); next_logged_time(crashes) == time && count < room;) {
        const int host = crashes->logged_hosts[crashes->next_logged++];
        if (count == 0 || crashes->victims[count - 1] != host)
            crashes->victims[count++] = host;
    }
    return count;
}

size_t dp_crashes_take(struct dp_crashes *crashes)
{
    if (next_logged_time(crashes) == dp_crashes_next(crashes))
        return take_logged(crashes);
    struct dp_crash_source *source =
        &crashes->sources[crashes->sources[1].due_at < crashes->sources[0].due_at];
    list_groups(crashes, source);
    const int first = crashes->victims[dp_random_below(&source->victims, (uint64_t)source->group_count)];
    source->due_at += draw_gap(source, crashes->options->weibull_shape);
    size_t count = 0;
    for (int host = first; host - first < source->group_size && host < dp_machine_host_room(crashes->machine);
         host++)
        crashes->victims[count++] = host;
    return count;
}
