/* SimGrid's settings, from a platform's <config> and from --cfg. Each that bears on time is passed to
 * SimGrid, is modelled by Doppel, or is refused. */
#include "platform/review.h"

#include "base/hash.h"
#include "base/text/textfile.h"
#include "base/text/units.h"

#include <fnmatch.h>

enum { USUAL_STACK_KIB = 8192, SMPI_DETACHED_BELOW = 65536 };

#define FLOW_MODELS "CM02 LV08 SMPI IB"
#define NO "no off false 0"

enum use {
    PASSED,
    MODELLED,  /* in realm/sg */
    MECHANICS, /* of the simulator, which a file chose for other programs than Doppel: only --cfg is passed */
    IDLE,      /* it bears on no time */
    REFUSED,
};

static const struct rule {
    const char *keys; /* shell patterns */
    enum use use;
    const char *models;  /* under which it has an effect; null for all */
    const char *neutral; /* values that ask for nothing but what Doppel does anyway */
    const char *cure;
} rules[] = {
    {"network/model", .use = PASSED, .models = FLOW_MODELS " Constant"},
    {"network/TCP-gamma", .use = PASSED, .models = FLOW_MODELS " ptask_L07"},
    {"network/crosstraffic network/weight-S", .use = PASSED, .models = FLOW_MODELS},
    {"network/latency-factor", .use = MODELLED, .models = FLOW_MODELS " Constant"},
    {"network/bandwidth-factor smpi/bw-factor smpi/lat-factor", .use = MODELLED, .models = FLOW_MODELS},
    {"smpi/IB-penalty-factors", .use = PASSED, .models = "IB"},
    {"host/model", .use = PASSED, .neutral = "default compound"},
    {"cpu/optim", .use = PASSED, .neutral = "TI"}, /* the same times, for fewer platforms */
    {"smpi/os smpi/or smpi/ois smpi/send-is-detached-thresh smpi/async-small-thresh smpi/host-speed "
     "smpi/simulate-computation smpi/init smpi/wtime smpi/test smpi/iprobe",
     .use = MODELLED},
    {"contexts/* debug/* tracing tracing/* exception/cutpath help-nostop", .use = MECHANICS},
    {"smpi/privatiz* smpi/keep-temps smpi/tmpdir smpi/display-* smpi/list-leaks smpi/pedantic smpi/map "
     "smpi/errors-are-fatal smpi/*shared-malloc* smpi/trace-call-* smpi/papi-events smpi/buffering "
     "model-check/* network/coordinates",
     .use = IDLE},
    {"plugin", .use = REFUSED, .neutral = "host_energy link_energy link_energy_wifi host_load link_load"},
    {"plugin/dvfs/*", .use = REFUSED, .cure = "choose a pstate, or give a speed_file"},
    {"cmonkey/*", .use = REFUSED, .cure = "use --fault"},
    {"ns3/*", .use = REFUSED},
    {"network/sender-gap", .use = REFUSED, .neutral = "0"},
    {"smpi/cpu-threshold", .use = REFUSED, .neutral = "0 1e-6"},
    {"smpi/grow-injected-times", .use = REFUSED, .neutral = NO},
    {"smpi/iprobe-cpu-usage", .use = REFUSED, .neutral = "1"},
    {"smpi/finalization-barrier", .use = REFUSED, .neutral = "yes on true 1"},
    {"smpi/coll-selector smpi/allgather smpi/allgatherv smpi/allreduce smpi/alltoall smpi/alltoallv "
     "smpi/barrier "
     "smpi/bcast smpi/gather smpi/reduce smpi/reduce-scatter smpi/scatter",
     .use = REFUSED, .neutral = "default", .cure = "choose algorithms with --param coll.NAME"},
    {"smpi/hostfile smpi/np", .use = REFUSED, .cure = "use -n and --hostfile"},
    {"smpi/comp-adjustment-file smpi/replay", .use = REFUSED},
};

/* The spelling that every supported SimGrid takes. Old ones parted the words of a key with underscores. */
static const char *usual_key(struct dp_heap *heap, const char *old)
{
    static const char *const renamings[][2] = {
        {"TCP-gamma", "network/TCP-gamma"},
        {"workstation/model", "host/model"},
        {"clean-atexit", "debug/clean-atexit"},
        {"verbose-exit", "debug/verbose-exit"},
        {"precision/timing", "surf/precision"},
        {"precision/work-amount", "maxmin/precision"},
        {"smpi/running-power", "smpi/host-speed"},
        {"smpi/async-small-thres", "smpi/async-small-thresh"},
        {"smpi/send-is-detached-thres", "smpi/send-is-detached-thresh"},
    };
    char *key = dp_trim(dp_copy_text(heap, old));
    for (char *mark = key; !dp_has_prefix(key, "tracing") && (mark = strchr(mark, '_'));)
        *mark = '-';
    for (size_t i = 0; i < DP_COUNT_OF(renamings); i++)
        if (strcmp(key, renamings[i][0]) == 0)
            return renamings[i][1];
    return key;
}

static uint64_t hash_of(const char *key)
{
    return dp_hash_mix(dp_hash_add_text(0, key));
}

const struct dp_setting *dp_platform_setting(const struct dp_platform *platform, const char *key)
{
    return dp_map_get(&platform->setting_of, hash_of(key));
}

bool dp_blame_setting(const struct dp_platform *platform, const struct dp_setting *setting,
                      struct dp_error *error)
{
    return setting->line
               ? DP_FAIL_WITHIN(error, "%s:%ld: setting '%s'", platform->path, setting->line, setting->key)
               : DP_FAIL_WITHIN(error, "--cfg %s:%.60s", setting->key, setting->value);
}

bool dp_review_setting(struct dp_review *review, const char *key, const char *value, long line)
{
    struct dp_platform *platform = review->platform;
    struct dp_setting *setting = DP_NEW(platform->heap, struct dp_setting);
    *setting = (struct dp_setting){usual_key(platform->heap, key),
                                   dp_trim(dp_copy_text(platform->heap, value)), line};
    if (strcmp(setting->key, "network/model") == 0 && strcmp(setting->value, "raw") == 0)
        setting->value = "CM02"; /* as Doppel sets it up, it is what SimGrid 4 calls raw */
    if (strcmp(setting->key, "path") == 0) {
        dp_words_add(review->heap, &review->search_path, value, strlen(value));
        return true;
    }
    const struct dp_setting *earlier = dp_platform_setting(platform, setting->key);
    if (earlier && line)
        return !earlier->line || strcmp(earlier->value, setting->value) == 0 ||
               DP_FAIL(review->error, "the setting '%s' has another value on line %ld; remove one of them",
                       key, earlier->line);
    dp_map_put(&platform->setting_of, hash_of(setting->key), setting);
    DP_APPEND(review->heap, review->settings, review->setting_count, setting);
    return true;
}

/* Like SimGrid, it takes several in one. */
bool dp_review_users_settings(struct dp_review *review)
{
    const struct dp_words options = review->platform->settings;
    for (size_t i = 0; i < options.count; i++) {
        const struct dp_words parts = dp_split(review->heap, options.items[i], " \t\n,");
        for (size_t part = 0; part < parts.count; part++) {
            char *value = parts.items[part];
            const char *key = strsep(&value, ":");
            if (!value)
                return DP_FAIL(review->error, "--cfg %s: '%s' is not KEY:VALUE", options.items[i], key);
            dp_review_setting(review, key, value, 0);
        }
    }
    return true;
}

static const struct rule *rule_for(const char *key, struct dp_suggestion *suggestion)
{
    for (const struct rule *rule = rules; rule < rules + DP_COUNT_OF(rules); rule++) {
        const char *keys = rule->keys;
        for (char pattern[DP_LONGEST_KEYWORD + 1]; dp_next_name(&keys, pattern);
             dp_suggest(suggestion, pattern))
            if (fnmatch(pattern, key, 0) == 0)
                return rule;
    }
    return NULL;
}

static bool is_neutral(const struct rule *rule, const char *value)
{
    const char *words = rule->neutral ? rule->neutral : "";
    struct dp_error ignored;
    double one, other;
    for (char word[DP_LONGEST_KEYWORD + 1]; dp_next_name(&words, word);)
        if (strcmp(word, value) == 0 || (dp_parse_number(word, &one, &ignored) &&
                                         dp_parse_number(value, &other, &ignored) && one == other))
            return true;
    return false;
}

/* The cause is in the review's error. A file's setting stops a job, but not a look at the platform. */
static bool refuse(struct dp_review *review, const struct dp_setting *setting)
{
    if (!setting->line)
        return dp_blame_setting(review->platform, setting, review->error);
    dp_review_doubt(review, &(struct dp_element){.line = setting->line}, DP_SUBJECT_JOB, "setting '%s': %s",
                    setting->key, review->error->text);
    return true;
}

static const struct dp_setting *model_of(const struct dp_platform *platform)
{
    static const struct dp_setting usual = {"network/model", "CM02", -1};
    const struct dp_setting *host = dp_platform_setting(platform, "host/model");
    const struct dp_setting *network = dp_platform_setting(platform, "network/model");
    return host && strcmp(host->value, "ptask_L07") == 0 ? host : network ? network : &usual;
}

static bool pass(struct dp_review *review, const struct dp_setting *setting)
{
    struct dp_platform *platform = review->platform;
    const bool is_positive = dp_is_among(setting->key, "surf/precision maxmin/precision");
    double number = 0;
    if (is_positive || dp_is_among(setting->key, "network/TCP-gamma network/weight-S network/latency-factor"))
        if (!dp_parse_number(setting->value, &number, review->error) ||
            (is_positive && number == 0 && !DP_FAIL(review->error, "it must be above 0")))
            return dp_blame_setting(platform, setting, review->error);
    DP_APPEND(platform->heap, platform->passed, platform->passed_count, *setting);
    return true;
}

static bool is_wanted_anyway(const struct dp_setting *setting)
{
    struct dp_error ignored;
    int64_t kib;
    return strcmp(setting->key, "contexts/stack-size") == 0 &&
           dp_parse_integer(setting->value, USUAL_STACK_KIB, INT32_MAX, &kib, &ignored);
}

static bool settle(struct dp_review *review, const struct dp_setting *setting)
{
    struct dp_platform *platform = review->platform;
    const struct dp_setting *model = model_of(platform);
    struct dp_suggestion suggestion = {.typed = setting->key};
    const struct rule *rule = rule_for(setting->key, &suggestion);
    if (!rule && !dp_has_prefix(setting->key, "smpi/"))
        return pass(review, setting); /* SimGrid knows best whether it has it */
    if (!rule) {
        dp_error_set(review->error, "there is no such setting%s; mend or remove it", suggestion.hint);
        return refuse(review, setting);
    }
    if (setting == model && strcmp(model->value, "ns-3") == 0) {
        dp_error_set(review->error,
                     "Doppel cannot use the ns-3 model; choose another with --cfg network/model:CM02");
        return refuse(review, setting);
    }
    if (rule->models && setting != model && !dp_is_among(model->value, rule->models)) {
        dp_map_remove(&platform->setting_of, hash_of(setting->key));
        dp_error_set(review->error, "it has no effect under the model %s; remove it", model->value);
        return (setting->line && !model->line) ||
               refuse(review, setting); /* the user has replaced the file's model */
    }
    if (is_neutral(rule, setting->value))
        return true;
    if (rule->use == REFUSED) {
        dp_error_set(review->error, "Doppel does not model it; remove it%s%s", rule->cure ? ", and " : "",
                     rule->cure ? rule->cure : "");
        return refuse(review, setting);
    }
    if (rule->use == IDLE && setting->line)
        dp_review_doubt(review, &(struct dp_element){.line = setting->line}, DP_SUBJECT_NONE,
                        "the setting '%s' has no effect in Doppel; remove it", setting->key);
    const bool is_constant_time =
        strcmp(model->value, "Constant") == 0 && strcmp(setting->key, "network/latency-factor") == 0;
    const bool is_passed = rule->use == MECHANICS ? !setting->line || is_wanted_anyway(setting)
                                                  : rule->use == PASSED || is_constant_time;
    return !is_passed || pass(review, setting);
}

/* Later versions of SimGrid have made the two keys one. */
static bool read_factor(struct dp_review *review, const char *key, const char *smpi_key, bool may_be_zero,
                        struct dp_steps *factor)
{
    struct dp_platform *platform = review->platform;
    const struct dp_setting *setting = dp_platform_setting(platform, key),
                            *other = dp_platform_setting(platform, smpi_key);
    if (setting && other && !setting->line == !other->line) {
        dp_error_set(review->error, "it says the same as '%s'; keep one of them", key);
        return refuse(review, other);
    }
    if (!setting || (other && !other->line))
        setting = other;
    if (!setting)
        return true;
    bool is_sound = dp_parse_factors(platform->heap, setting->value, factor, review->error);
    for (size_t i = 0; is_sound && !may_be_zero && i < factor->count; i++)
        is_sound = factor->items[i].base > 0 || DP_FAIL(review->error, "a factor must be above 0");
    return is_sound || dp_blame_setting(platform, setting, review->error);
}

static bool read_threshold(struct dp_review *review, const struct dp_setting *setting, int64_t *bytes)
{
    return !setting || dp_parse_size(setting->value, bytes, review->error) ||
           dp_blame_setting(review->platform, setting, review->error);
}

/* SMPI has one size below which a send returns at once, and another below which its bytes leave at once.
 * Doppel's eager limit is both. */
static bool read_eager_limit(struct dp_review *review)
{
    struct dp_platform *platform = review->platform;
    const struct dp_setting *detached = dp_platform_setting(platform, "smpi/send-is-detached-thresh");
    const struct dp_setting *small = dp_platform_setting(platform, "smpi/async-small-thresh");
    int64_t returns = SMPI_DETACHED_BELOW, leaves = 0;
    if (!read_threshold(review, detached, &returns) || !read_threshold(review, small, &leaves))
        return false;
    platform->eager_below = leaves > returns && !detached ? leaves : returns;
    platform->eager_setting = detached ? detached : small;
    if (!small || leaves == platform->eager_below)
        return true;
    dp_error_set(
        review->error,
        "Doppel has one eager limit, so this must equal smpi/send-is-detached-thresh; give both one value, "
        "as with --cfg smpi/async-small-thresh:%lld",
        (long long)returns);
    return refuse(review, small);
}

bool dp_review_settings(struct dp_review *review)
{
    struct dp_platform *platform = review->platform;
    for (size_t i = 0; i < review->setting_count; i++) {
        const struct dp_setting *setting = review->settings[i];
        if (dp_platform_setting(platform, setting->key) == setting && !settle(review, setting))
            return false;
    }
    return read_factor(review, "network/latency-factor", "smpi/lat-factor", true,
                       &platform->latency_factor) &&
           read_factor(review, "network/bandwidth-factor", "smpi/bw-factor", false,
                       &platform->bandwidth_factor) &&
           read_eager_limit(review);
}
