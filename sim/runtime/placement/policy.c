/* Reads --map-by, --rank-by and --bind-to. */
#include "base/text/units.h"
#include "runtime/launch/options.h"

#include <string.h>
#include <strings.h>

#define OBJECT_NAMES "socket, numa, l3cache, l2cache, l1cache, core or hwthread"

const char *dp_tier_name(enum dp_object_tier tier)
{
    static const char *const names[DP_OBJECT_TIER_COUNT] = {"node",    "socket",  "numa", "l3cache",
                                                            "l2cache", "l1cache", "core", "hwthread"};
    return names[tier];
}

static bool is(const char *word, const char *name)
{
    return strcasecmp(word, name) == 0;
}

static bool find_tier(const char *word, enum dp_object_tier *tier)
{
    for (*tier = DP_OBJECT_NODE; *tier < DP_OBJECT_TIER_COUNT; ++*tier)
        if (is(word, dp_tier_name(*tier)) || (*tier == DP_OBJECT_SOCKET && is(word, "package")) ||
            (*tier == DP_OBJECT_NUMA && is(word, "numanode")))
            return true;
    return false;
}

/* A policy's first word, which is empty if it begins with a colon, and the words after it. */
static const char *take_apart(struct dp_heap *heap, const char *value, struct dp_words *rest)
{
    const size_t length = strcspn(value, ":");
    *rest = dp_split(heap, value + length, ":,");
    return dp_format(heap, "%.*s", (int)length, value);
}

static bool parse_positive(const char *word, int *count, struct dp_error *error)
{
    int64_t parsed;
    if (!dp_parse_integer(word, 1, DP_MOST_RANKS, &parsed, error))
        return false;
    *count = (int)parsed;
    return true;
}

static bool modify_mapping(struct dp_mapping *mapping, const char *word, struct dp_error *error)
{
    if (strncasecmp(word, "PE=", strlen("PE=")) == 0)
        return parse_positive(strchr(word, '=') + 1, &mapping->cpus_per_rank, error) ||
               DP_FAIL_WITHIN(error, "PE");
    if (strspn(word, "0123456789") == strlen(word)) /* as Hydra writes PE */
        return parse_positive(word, &mapping->cpus_per_rank, error);
    if (is(word, "span"))
        mapping->spans = true;
    else if (is(word, "oversubscribe"))
        mapping->allows_excess = true;
    else if (is(word, "nooversubscribe"))
        mapping->forbids_excess = true;
    else if (is(word, "hwtcpus") || is(word, "corecpus"))
        mapping->counts_hwthreads = is(word, "hwtcpus");
    else
        return DP_FAIL(
            error, "unknown modifier '%s': use span, PE=N, oversubscribe, nooversubscribe or hwtcpus", word);
    return !(mapping->allows_excess && mapping->forbids_excess) ||
           DP_FAIL(error, "oversubscribe and nooversubscribe do not go together");
}

static bool refuse_policy(struct dp_heap *heap, const char *policy, const char *known, struct dp_error *error)
{
    struct dp_suggestion suggestion = {.typed = policy};
    const struct dp_words names = dp_split(heap, known, ", ");
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], "or") != 0)
            dp_suggest(&suggestion, names.items[i]);
    return DP_FAIL(error, "unknown policy '%s': use %s%s", policy, known, suggestion.hint);
}

bool dp_parse_mapping(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    struct dp_words rest;
    const char *policy = take_apart(options->heap, value, &rest);
    const char *file = strcasestr(value, ":file=");
    if (is(policy, "rankfile") && file)
        return dp_parse_rankfile(options, &options->policy.rankfile, strchr(file, '=') + 1, error);

    /* Modifiers that come by themselves, as from --cpus-per-proc, go with a policy before or after them. */
    const struct dp_mapping *earlier = field;
    struct dp_mapping mapping = *policy && earlier->names_tier ? (struct dp_mapping){0} : *earlier;
    mapping.names_tier |= *policy != '\0';
    size_t next = 0;
    if (is(policy, "seq")) {
        mapping.is_sequential = true;
    } else if (is(policy, "ppr")) {
        if (rest.count < 2 || !find_tier(rest.items[1], &mapping.tier))
            return DP_FAIL(error, "malformed policy '%s': write ppr:N:OBJECT, with node, " OBJECT_NAMES,
                           value);
        if (!parse_positive(rest.items[0], &mapping.per_object, error))
            return DP_FAIL_WITHIN(error, "malformed policy '%s'", value);
        next = 2;
    } else if (*policy ? !is(policy, "slot") && !find_tier(policy, &mapping.tier) : rest.count == 0) {
        return refuse_policy(options->heap, policy, "slot, node, seq, ppr:N:OBJECT, " OBJECT_NAMES, error);
    }
    for (; next < rest.count; next++)
        if (!modify_mapping(&mapping, rest.items[next], error))
            return false;
    if (*policy && mapping.tier == DP_OBJECT_NODE)
        mapping.spans = is(policy, "node");
    *(struct dp_mapping *)field = mapping;
    return true;
}

bool dp_parse_ranking(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    struct dp_words rest;
    const char *policy = take_apart(options->heap, value, &rest);
    struct dp_ranking ranking = {.is_given = true};
    if (rest.count == 0 && (is(policy, "span") || is(policy, "fill"))) { /* as in Open MPI 5 */
        *(struct dp_ranking *)field = (struct dp_ranking){.is_given = true,
                                                          .follows_mapping = true,
                                                          .spans = is(policy, "span"),
                                                          .fills = is(policy, "fill")};
        return true;
    }
    if (!is(policy, "slot") && !find_tier(policy, &ranking.tier))
        return refuse_policy(options->heap, policy, "slot, node, " OBJECT_NAMES, error);
    ranking.spans = rest.count == 1 && is(rest.items[0], "span");
    ranking.fills = rest.count == 1 && is(rest.items[0], "fill");
    if (rest.count > 0 && !ranking.spans && !ranking.fills)
        return DP_FAIL(error, "malformed policy '%s': its one modifier is span or fill", value);
    if (ranking.tier == DP_OBJECT_NODE)
        ranking = (struct dp_ranking){.is_given = true, .spans = is(policy, "node")};
    *(struct dp_ranking *)field = ranking;
    return true;
}

bool dp_parse_binding(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    struct dp_words rest;
    const char *policy = take_apart(options->heap, value, &rest);
    struct dp_binding binding = {.is_given = true};
    policy = is(policy, "rr") ? "hwthread" : is(policy, "board") || is(policy, "machine") ? "none" : policy;
    if (!is(policy, "none") && (!find_tier(policy, &binding.tier) || binding.tier == DP_OBJECT_NODE))
        return refuse_policy(options->heap, policy, "none, " OBJECT_NAMES, error);
    for (size_t i = 0; i < rest.count; i++) {
        struct dp_error no_number;
        if (parse_positive(rest.items[i], &binding.width, &no_number))
            continue;
        if (is(rest.items[i], "overload-allowed") || is(rest.items[i], "no-overload"))
            binding.allows_overload = is(rest.items[i], "overload-allowed");
        else if (!is(rest.items[i], "if-supported")) /* which Linux always is */
            return DP_FAIL(error, "unknown modifier '%s': use overload-allowed or if-supported",
                           rest.items[i]);
    }
    *(struct dp_binding *)field = binding;
    return true;
}
