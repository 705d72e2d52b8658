/* <prop> elements: SimGrid's settings in a <config>, and Doppel's own properties elsewhere. */
#include "platform/review.h"

#include "base/params.h"

/* What realm/sg reads, after "doppel.". */
#define OWN_PROPERTIES                                                                                      \
    "role cost.shm_overhead cost.shm_transit cost.net_overhead cost.net_transit cost.copy cost.collective " \
    "cost.oversleep cost.start"
#define PARAMETER_FAMILIES "sim compute checkpoint storage"

/* The rest of SMPI's settings are for its own MPI. */
#define SMPI_NETWORK_SETTINGS "smpi/bw-factor smpi/lat-factor smpi/IB-penalty-factors"
#define RETIRED_SETTINGS "network/coordinates network/sender-gap"

/* Old versions of SimGrid parted the words of a key with underscores. */
static const char *modern_key(struct dp_heap *heap, const char *old)
{
    static const char *const renamings[][2] = {
        {"TCP-gamma", "network/TCP-gamma"},
        {"workstation/model", "host/model"},
        {"clean-atexit", "debug/clean-atexit"},
        {"verbose-exit", "debug/verbose-exit"},
    };
    char *key = dp_copy_text(heap, old);
    for (char *mark = key; (mark = strchr(mark, '_'));)
        *mark = '-';
    for (size_t i = 0; i < DP_COUNT_OF(renamings); i++)
        if (strcmp(key, renamings[i][0]) == 0)
            return renamings[i][1];
    return key;
}

static void review_setting(struct dp_review *review, struct dp_element *prop)
{
    struct dp_platform *platform = review->platform;
    const char *given = dp_attribute_of(prop, "id"), *key = modern_key(platform->heap, given);
    if (strcmp(key, "network/model") == 0 && strcmp(dp_attribute_of(prop, "value"), "ns-3") == 0) {
        dp_review_doubt(review, prop, DP_SUBJECT_NONE,
                        "the ns-3 model is not supported, and so the default is used; remove it");
    } else if (dp_is_among(key, RETIRED_SETTINGS) ||
               (dp_has_prefix(key, "smpi/") && !dp_is_among(key, SMPI_NETWORK_SETTINGS))) {
        dp_review_doubt(review, prop, DP_SUBJECT_NONE, "the setting '%s' has no effect in Doppel; remove it",
                        given);
    } else if (!dp_has_prefix(key, "tracing")) {
        dp_attribute_set(review->heap, prop, "id", key);
        DP_APPEND(platform->heap, platform->own_settings, platform->own_setting_count,
                  (struct dp_own_setting){key, prop->line});
        return;
    }
    prop->name = NULL;
}

static void suggest_property(struct dp_review *review, struct dp_suggestion *suggestion, const char *name)
{
    char *id = dp_format(review->heap, "doppel.%s", name);
    dp_suggest(suggestion, id);
    dp_free(id);
}

static void review_own_property(struct dp_review *review, struct dp_element *prop, const char *id)
{
    struct dp_suggestion suggestion = {.typed = id};
    const char *names = OWN_PROPERTIES;
    for (char name[DP_LONGEST_KEYWORD + 1]; dp_next_name(&names, name);)
        suggest_property(review, &suggestion, name);
    for (const struct dp_param *param = dp_param_table; param < dp_param_table + dp_param_count; param++)
        if (dp_is_among(dp_split(review->heap, param->name, ".").items[0], PARAMETER_FAMILIES))
            suggest_property(review, &suggestion, param->name);
    const char *value = dp_attribute_of(prop, "value");
    if (!strstr(suggestion.hint, dp_format(review->heap, "'%s'", id)))
        dp_review_doubt(review, prop, DP_SUBJECT_NONE, "the unknown property '%s' is ignored%s", id,
                        suggestion.hint);
    else if (strcmp(id, "doppel.role") == 0 && !dp_is_among(value, "shared local"))
        dp_review_doubt(review, prop, DP_SUBJECT_NONE,
                        "the role '%s' is taken to be local; write shared or local", value);
}

static bool is_meant_for_doppel(struct dp_review *review, const char *id)
{
    char *family = dp_copy_text(review->heap, id);
    struct dp_suggestion suggestion = {.typed = strsep(&family, "./")};
    dp_suggest(&suggestion, "doppel");
    return family && suggestion.hint[0] && suggestion.distance <= 1;
}

void dp_review_property(struct dp_review *review, struct dp_element *prop, const struct dp_element *parent)
{
    const char *id = dp_attribute_of(prop, "id");
    if (dp_element_is(parent, "config"))
        review_setting(review, prop);
    else if (is_meant_for_doppel(review, id))
        review_own_property(review, prop, id);
}
