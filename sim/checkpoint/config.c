#include "checkpoint/config.h"

#include "base/hash.h"
#include "base/os/files.h"
#include "base/params.h"
#include "base/text/units.h"
#include "checkpoint/ini.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum kind { DIRECTORY, CHOICE, BOOLEAN, COUNT, INTERVAL, TIME, WITHOUT_EFFECT };

struct key {
    const char *name;
    enum kind kind;
    size_t offset;    /* in struct dp_config */
    const char *text; /* the words of a CHOICE, or why a key is WITHOUT_EFFECT */
    int least, most;  /* of a COUNT */
    bool protects;    /* without it, checkpoints are less safe */
};

#define FIELD(field) .name = #field, .offset = offsetof(struct dp_config, field)

static const struct key KEYS[] = {
    {FIELD(mode), .kind = CHOICE, .text = "sync|async"},
    {FIELD(scratch), .kind = DIRECTORY},
    {FIELD(persistent), .kind = DIRECTORY, .protects = true},
    {FIELD(meta), .kind = DIRECTORY},
    {FIELD(chksum), .kind = BOOLEAN, .protects = true},
    {FIELD(max_versions), .kind = COUNT, .most = INT_MAX},
    {FIELD(scratch_versions), .kind = COUNT, .most = INT_MAX},
    {FIELD(persistent_interval), .kind = INTERVAL},
    {FIELD(ec_interval), .kind = INTERVAL},
    {FIELD(redundancy), .kind = CHOICE, .text = "none|partner|xor|rs", .protects = true},
    {FIELD(group_size), .kind = COUNT, .least = 2, .most = 64},
    {FIELD(parity), .kind = COUNT, .least = 1, .most = 63},
    {FIELD(mtbf), .kind = TIME},
    {"aggregated", WITHOUT_EFFECT, .text = "each rank writes its own file, though aggregated ones are read"},
    {"axl_type", WITHOUT_EFFECT, .text = "Doppel copies the files itself"},
    {"daos_cont", WITHOUT_EFFECT, .text = "lasting copies go to the 'persistent' directory"},
    {"daos_pool", WITHOUT_EFFECT, .text = "lasting copies go to the 'persistent' directory"},
    {"failure_domain", WITHOUT_EFFECT, .text = "each node is a failure domain"},
    {"log_prefix", WITHOUT_EFFECT, .text = "messages go to standard error"},
    {"max_parallelism", WITHOUT_EFFECT, .text = "each rank flushes its own part"},
    {"threaded", WITHOUT_EFFECT, .text = "an async flush always runs inside its rank"},
    {"watchdog_interval", WITHOUT_EFFECT, .text = "to limit a job's time, use doppel run --timeout"},
};

/* An interval of -1, which turns its level off. */
static const double NEVER = -1;

struct reader {
    struct dp_config *config;
    struct dp_heap *heap;
    const struct dp_setting *sources[DP_COUNT_OF(KEYS)]; /* the setting that counts for each key, or null */
};

static void add_notice(struct reader *reader, const char *notice)
{
    dp_words_add(reader->heap, &reader->config->notices, notice, strlen(notice));
}

static bool parse_boolean(const char *text, bool *value, struct dp_error *error)
{
    int index;
    if (!dp_parse_choice(text, "false|true|no|yes|off|on|0|1", &index, error))
        return DP_FAIL(error, "'%s' is neither true nor false", text);
    *value = index % 2 == 1;
    return true;
}

/* VeloC ends a value at its first blank, so it may have stored checkpoints there. */
static bool check_blanks(const char *path, const char *typed, struct dp_error *error)
{
    const char *tail = strpbrk(typed, " \t");
    if (!tail || strlen(tail) >= strlen(path) || access(path, F_OK) == 0)
        return true;
    char *velocs = dp_format(NULL, "%.*s", (int)(strlen(path) - strlen(tail)), path);
    const bool is_clear =
        access(velocs, F_OK) != 0 ||
        DP_FAIL(error, "VeloC reads this as %s, which exists: quote the path, or put # before a remark",
                velocs);
    dp_free(velocs);
    return is_clear;
}

static const char *confine(struct dp_heap *heap, const char *path)
{
    const char *root = getenv(DP_CHECKPOINT_ROOT_VARIABLE);
    if (!root || (strcmp(dp_directory_of(heap, path), root) == 0 && !strstr(path + strlen(root), "/..")))
        return path;
    return dp_format(heap, "%s/elsewhere-%016" PRIx64, root, dp_hash_add_text(0, path));
}

static bool parse_directory(const char *text, bool is_quoted, struct dp_heap *heap, const char **value,
                            struct dp_error *error)
{
    if (!*text)
        return true;
    const char *home = strncmp(text, "~/", 2) == 0 ? getenv("HOME") : NULL;
    char *path = dp_absolute_path(heap, home, home ? text + 2 : text);
    if (!is_quoted && !check_blanks(path, text, error))
        return false;
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        path[--length] = '\0';
    *value = confine(heap, path);
    return strlen(*value) <= DP_LONGEST_DIRECTORY ||
           DP_FAIL(error, "the path is longer than %d bytes", DP_LONGEST_DIRECTORY);
}

static bool parse_count(const char *text, const struct key *key, int *value, struct dp_error *error)
{
    int64_t count;
    if (!dp_parse_integer(text, key->least, key->most, &count, error))
        return false;
    *value = (int)count;
    return true;
}

static bool parse_interval(const char *text, double *value, struct dp_error *error)
{
    *value = NEVER;
    return strcmp(text, "-1") == 0 || dp_parse_time(text, value, error);
}

static bool apply(struct reader *reader, const struct key *key, const struct dp_setting *setting,
                  struct dp_error *error)
{
    char *text = dp_ini_value(setting->value, key->kind == DIRECTORY, reader->heap, error);
    if (!text)
        return false;
    void *field = (char *)reader->config + key->offset;
    switch (key->kind) {
    case DIRECTORY:
        return parse_directory(text, !setting->section || strpbrk(setting->value, "\"'"), reader->heap, field,
                               error);
    case CHOICE:
        return dp_parse_choice(dp_lower_case(text), key->text, field, error);
    case BOOLEAN:
        return parse_boolean(dp_lower_case(text), field, error);
    case COUNT:
        return parse_count(text, key, field, error);
    case INTERVAL:
        return parse_interval(text, field, error);
    case TIME:
        return dp_parse_time(text, field, error);
    case WITHOUT_EFFECT:
        add_notice(reader, dp_format(reader->heap, "%s: '%s' has no effect here: %s", setting->origin,
                                     key->name, key->text));
    }
    return true;
}

static const struct dp_setting **source_of(struct reader *reader, const char *name)
{
    for (size_t i = 0; i < DP_COUNT_OF(KEYS); i++)
        if (strcmp(KEYS[i].name, name) == 0)
            return &reader->sources[i];
    return NULL;
}

static bool could_be_for(struct reader *reader, const struct key *key, const struct dp_setting *setting)
{
    struct dp_config config = {0};
    struct reader trial = {.config = &config, .heap = reader->heap};
    struct dp_error ignored;
    char *text = dp_ini_value(setting->value, true, reader->heap, &ignored), *end = NULL;
    if (!text || key->kind == WITHOUT_EFFECT)
        return false;
    if (key->kind != DIRECTORY)
        return apply(&trial, key, setting, &ignored);
    bool flag;
    (void)strtod(text, &end);
    return *end != '\0' && !parse_boolean(dp_lower_case(text), &flag, &ignored);
}

/* Programs keep keys of their own in VeloC's file, and many are near one of ours. So a key is taken for a
 * slip only if ours is not set, the value would suit it, and either it is a letter off a long name or the job
 * would run less safely. */
static bool take_unknown(struct reader *reader, const struct dp_setting *setting, struct dp_error *error)
{
    enum { LONG_NAME = 7 };
    struct dp_suggestion suggestion = {.typed = setting->key};
    for (size_t i = 0; i < DP_COUNT_OF(KEYS); i++) {
        struct dp_suggestion near = {.typed = setting->key};
        dp_suggest(&near, KEYS[i].name);
        if (!near.hint[0] || reader->sources[i] || !could_be_for(reader, &KEYS[i], setting))
            continue;
        if (KEYS[i].protects || (near.distance <= 1 && strlen(KEYS[i].name) >= LONG_NAME))
            return DP_FAIL(error, "%s: unknown key '%s'%s", setting->origin, setting->key, near.hint);
        dp_suggest(&suggestion, KEYS[i].name);
    }
    add_notice(reader, dp_format(reader->heap, "%s: the unknown key '%s' is ignored%s", setting->origin,
                                 setting->key, suggestion.hint));
    return true;
}

/* One of our keys in a section of the program's may have been meant for us. */
static bool take_other(struct reader *reader, const struct dp_setting *setting, struct dp_error *error)
{
    const struct dp_setting **source = source_of(reader, setting->key);
    if (!source || *source)
        return true;
    const struct key *key = &KEYS[source - reader->sources];
    const char *notice =
        dp_format(reader->heap, "%s: '%s' is under [%s], so it is no checkpoint setting: those go above it",
                  setting->origin, setting->key, setting->section);
    if ((key->protects || strcmp(key->name, "mode") == 0) && could_be_for(reader, key, setting))
        return DP_FAIL(error, "%s", notice);
    add_notice(reader, notice);
    return true;
}

static void take_known(struct reader *reader, const struct dp_setting *setting)
{
    const struct dp_setting **source = source_of(reader, setting->key);
    if (source && !*source)
        *source = setting;
    else if (source)
        add_notice(reader, dp_format(reader->heap, "%s: '%s' is ignored: %s has set it", setting->origin,
                                     setting->key, (*source)->origin));
}

/* Once it is known which keys are set. */
static bool take_the_rest(struct reader *reader, const struct dp_settings *settings, struct dp_error *error)
{
    for (size_t i = 0; i < settings->count; i++)
        if (!source_of(reader, settings->items[i].key) && !take_unknown(reader, &settings->items[i], error))
            return false;
    for (size_t i = 0; i < settings->other_count; i++)
        if (!take_other(reader, &settings->others[i], error))
            return false;
    return true;
}

static void take_environment(struct reader *reader)
{
    for (size_t i = 0; i < DP_COUNT_OF(KEYS); i++) {
        char *variable = dp_checkpoint_variable(reader->heap, KEYS[i].name);
        const char *value = getenv(variable);
        if (value) {
            struct dp_setting *setting = DP_NEW(reader->heap, struct dp_setting);
            *setting = (struct dp_setting){.key = KEYS[i].name, .value = value, .origin = variable};
            reader->sources[i] = setting;
        } else {
            dp_free(variable);
        }
    }
}

static const char *origin_of(struct reader *reader, const char *name)
{
    const struct dp_setting *source = *source_of(reader, name);
    return source ? source->origin : NULL;
}

/* For a directory that may be yet to make. */
static const char *resolve(struct dp_heap *heap, const char *path)
{
    char real[PATH_MAX];
    if (realpath(path, real))
        return dp_copy_text(heap, real);
    return realpath(dp_directory_of(heap, path), real) ? dp_format(heap, "%s%s", real, strrchr(path, '/'))
                                                       : path;
}

/* VeloC takes no other word for true. */
static bool is_true_to_veloc(const char *typed)
{
    typed += strspn(typed, " \t");
    return strcspn(typed, " \t") == strlen("true") && strncasecmp(typed, "true", strlen("true")) == 0;
}

/* With `chksum = yes`, VeloC needs no `meta` and writes no checksums. */
static void settle_chksum(struct reader *reader)
{
    struct dp_config *config = reader->config;
    const struct dp_setting *source = *source_of(reader, "chksum");
    config->is_chksum_velocs = config->chksum && is_true_to_veloc(source->value);
    if (config->chksum && !config->is_chksum_velocs && !config->meta) {
        config->chksum = false;
        add_notice(reader, dp_format(reader->heap,
                                     "%s: with no 'meta', checkpoints have their CRC and no SHA-256 files",
                                     source->origin));
    }
}

static bool check_together(struct reader *reader, const char *path, struct dp_error *error)
{
    const struct dp_config *config = reader->config;
    const char *place = *path ? path : "with no config file, the environment";
    if (!config->scratch)
        return DP_FAIL(error, "%s does not set 'scratch' (VELOC_SCRATCH), the node-local directory", place);
    if (!origin_of(reader, "mode"))
        return DP_FAIL(error, "%s does not set 'mode' (VELOC_MODE) to sync or async", place);
    if (config->chksum && !config->meta)
        return DP_FAIL(error, "%s: chksum needs 'meta', the directory for checksums",
                       origin_of(reader, "chksum"));
    if (config->persistent &&
        strcmp(resolve(reader->heap, config->scratch), resolve(reader->heap, config->persistent)) == 0)
        return DP_FAIL(error, "%s: 'persistent' and 'scratch' must be different directories",
                       origin_of(reader, "persistent"));
    if (origin_of(reader, "daos_pool") && origin_of(reader, "daos_cont") && !origin_of(reader, "persistent"))
        return DP_FAIL(error, "%s: Doppel does not store to DAOS: set 'persistent' to a directory instead",
                       origin_of(reader, "daos_pool"));
    if (config->redundancy == DP_REDUNDANCY_RS && config->parity >= config->group_size)
        return DP_FAIL(error, "%s: parity (%d) must be less than group_size (%d)",
                       origin_of(reader, origin_of(reader, "parity") ? "parity" : "group_size"),
                       config->parity, config->group_size);
    return true;
}

bool dp_config_read(struct dp_config *config, const char *path, struct dp_heap *heap, struct dp_error *error)
{
    *config = (struct dp_config){.redundancy = DP_REDUNDANCY_XOR, .group_size = 8, .parity = 2};
    struct reader reader = {.config = config, .heap = heap};
    struct dp_settings settings = {0};
    if (*path && !dp_ini_read(path, heap, &settings, error))
        return false;
    for (size_t i = 0; i < settings.count; i++)
        take_known(&reader, &settings.items[i]);
    take_environment(&reader);
    if (!take_the_rest(&reader, &settings, error))
        return false;
    for (size_t i = 0; i < DP_COUNT_OF(KEYS); i++)
        if (reader.sources[i] && !apply(&reader, &KEYS[i], reader.sources[i], error))
            return DP_FAIL_WITHIN(error, "%s: %s", reader.sources[i]->origin, KEYS[i].name);
    config->is_redundancy_given = origin_of(&reader, "redundancy") != NULL;
    config->is_parity_given = origin_of(&reader, "parity") != NULL;
    settle_chksum(&reader);
    if (config->persistent_interval == NEVER) {
        config->persistent = NULL;
        config->persistent_interval = 0;
    }
    if (config->ec_interval == NEVER) {
        config->redundancy = DP_REDUNDANCY_NONE;
        config->ec_interval = 0;
    }
    return check_together(&reader, path, error);
}

const char *dp_config_keys(struct dp_heap *heap)
{
    struct dp_text names = {.heap = heap};
    for (size_t i = 0; i < DP_COUNT_OF(KEYS); i++)
        dp_text_print(&names, "%s ", KEYS[i].name);
    return names.bytes;
}

char *dp_checkpoint_variable(struct dp_heap *heap, const char *key)
{
    char *name = dp_format(heap, "VELOC_%s", key);
    for (char *letter = name; *letter; letter++)
        if (*letter >= 'a' && *letter <= 'z') /* whatever the program's locale */
            *letter -= 'a' - 'A';
    return name;
}

struct dp_words dp_checkpoint_variables(struct dp_heap *heap)
{
    struct dp_words names = {0};
    for (size_t i = 0; i < DP_COUNT_OF(KEYS); i++) {
        const char *name = dp_checkpoint_variable(heap, KEYS[i].name);
        if (getenv(name))
            dp_words_add(heap, &names, name, strlen(name));
    }
    return names;
}

void dp_unset_checkpoint_variables(struct dp_heap *heap)
{
    for (size_t i = 0; i < DP_COUNT_OF(KEYS); i++)
        unsetenv(dp_checkpoint_variable(heap, KEYS[i].name));
}
