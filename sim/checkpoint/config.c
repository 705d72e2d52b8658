#include "checkpoint/config.h"

#include "base/files.h"
#include "base/params.h"
#include "base/units.h"
#include "checkpoint/ini.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum kind { DIRECTORY, CHOICE, BOOLEAN, COUNT, INTERVAL, TIME, WITHOUT_EFFECT };

struct key {
    const char *name;
    enum kind kind;
    size_t offset;    /* in struct dp_config */
    const char *text; /* the words of a CHOICE, or why a key is WITHOUT_EFFECT */
    int least, most;  /* of a COUNT */
};

#define FIELD(field) .name = #field, .offset = offsetof(struct dp_config, field)

static const struct key KEYS[] = {
    {FIELD(mode), .kind = CHOICE, .text = "sync|async"},
    {FIELD(scratch), .kind = DIRECTORY},
    {FIELD(persistent), .kind = DIRECTORY},
    {FIELD(meta), .kind = DIRECTORY},
    {FIELD(chksum), .kind = BOOLEAN},
    {FIELD(max_versions), .kind = COUNT, .most = INT_MAX},
    {FIELD(scratch_versions), .kind = COUNT, .most = INT_MAX},
    {FIELD(persistent_interval), .kind = INTERVAL},
    {FIELD(ec_interval), .kind = INTERVAL},
    {FIELD(redundancy), .kind = CHOICE, .text = "none|partner|xor|rs"},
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

static char *with_case(char *text, char from, char to)
{
    for (char *letter = text; *letter; letter++)
        if (*letter >= from && *letter <= from + ('z' - 'a'))
            *letter = (char)(*letter - from + to);
    return text;
}

static bool parse_boolean(const char *text, bool *value, struct dp_error *error)
{
    int index;
    if (!dp_parse_choice(text, "false|true|no|yes|off|on|0|1", &index, error))
        return DP_FAIL(error, "'%s' is neither true nor false", text);
    *value = index % 2 == 1;
    return true;
}

static bool parse_directory(const char *text, struct dp_heap *heap, const char **value,
                            struct dp_error *error)
{
    if (!*text)
        return true;
    const char *home = strncmp(text, "~/", 2) == 0 ? getenv("HOME") : NULL;
    char *path = dp_absolute_path(heap, home, home ? text + 2 : text);
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        path[--length] = '\0';
    *value = path;
    return length <= DP_LONGEST_DIRECTORY ||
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
        return parse_directory(text, reader->heap, field, error);
    case CHOICE:
        return dp_parse_choice(with_case(text, 'A', 'a'), key->text, field, error);
    case BOOLEAN:
        return parse_boolean(with_case(text, 'A', 'a'), field, error);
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

/* Programs keep keys of their own in VeloC's file, so only one that is nearly ours is an error. */
static bool take_unknown(struct reader *reader, const struct dp_setting *setting, struct dp_error *error)
{
    struct dp_suggestion suggestion = {.typed = setting->key};
    for (size_t i = 0; i < DP_COUNT_OF(KEYS); i++)
        dp_suggest(&suggestion, KEYS[i].name);
    if (suggestion.hint[0])
        return DP_FAIL(error, "%s: unknown key '%s'%s", setting->origin, setting->key, suggestion.hint);
    add_notice(reader,
               dp_format(reader->heap, "%s: the unknown key '%s' is ignored", setting->origin, setting->key));
    return true;
}

static bool take_file(struct reader *reader, const char *path, struct dp_error *error)
{
    struct dp_settings settings = {0};
    if (!dp_ini_read(path, reader->heap, &settings, error))
        return false;
    for (size_t i = 0; i < settings.count; i++) {
        const struct dp_setting *setting = &settings.items[i], **source = source_of(reader, setting->key);
        if (!source) {
            if (!take_unknown(reader, setting, error))
                return false;
        } else if (*source) {
            add_notice(reader, dp_format(reader->heap, "%s: '%s' is ignored: %s has set it", setting->origin,
                                         setting->key, (*source)->origin));
        } else {
            *source = setting;
        }
    }
    return true;
}

static void take_environment(struct reader *reader)
{
    for (size_t i = 0; i < DP_COUNT_OF(KEYS); i++) {
        char *variable = with_case(dp_format(reader->heap, "VELOC_%s", KEYS[i].name), 'a', 'A');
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

static bool is_same_directory(const char *one, const char *other)
{
    char resolved[2][PATH_MAX];
    return strcmp(one, other) == 0 ||
           (realpath(one, resolved[0]) && realpath(other, resolved[1]) && !strcmp(resolved[0], resolved[1]));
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
    if (config->persistent && is_same_directory(config->scratch, config->persistent))
        return DP_FAIL(error, "%s: 'persistent' and 'scratch' must be different directories",
                       origin_of(reader, "persistent"));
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
    if (*path && !take_file(&reader, path, error))
        return false;
    take_environment(&reader);
    for (size_t i = 0; i < DP_COUNT_OF(KEYS); i++)
        if (reader.sources[i] && !apply(&reader, &KEYS[i], reader.sources[i], error))
            return DP_FAIL_WITHIN(error, "%s: %s", reader.sources[i]->origin, KEYS[i].name);
    config->is_redundancy_given = origin_of(&reader, "redundancy") != NULL;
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
