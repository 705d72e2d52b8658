#include "runtime/apps.h"

#include "base/files.h"
#include "base/units.h"
#include "runtime/program.h"

#include <string.h>
#include <unistd.h>

bool dp_parse_app_ranks(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    (void)field;
    int64_t ranks;
    if (!dp_parse_integer(value, 1, DP_MOST_RANKS, &ranks, error))
        return false;
    if (dp_options_rank_count(options) + ranks > DP_MOST_RANKS)
        return DP_FAIL(error, "a job may have at most %d ranks", DP_MOST_RANKS);
    DP_APPEND(options->heap, options->further_apps, options->further_app_count,
              (struct dp_app){.ranks = (int)ranks});
    return true;
}

static struct dp_app *last_app(const struct dp_options *options, struct dp_error *error)
{
    if (options->further_app_count > 0)
        return &options->further_apps[options->further_app_count - 1];
    dp_error_set(error, "write further programs as ': -n N PROGRAM ARGUMENTS'");
    return NULL;
}

bool dp_parse_app_path(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    (void)field;
    struct dp_app *app = last_app(options, error);
    if (app)
        app->path = dp_copy_text(options->heap, value);
    return app != NULL;
}

bool dp_parse_app_word(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    (void)field;
    struct dp_app *app = last_app(options, error);
    if (app)
        dp_words_add(options->heap, &app->command, value, strlen(value));
    return app != NULL;
}

static bool set(struct dp_options *options, const char *name, const char *value, struct dp_error *error)
{
    return dp_options_set(options, dp_option_find(name, error), value, error);
}

/* One that is not found keeps its name, and is refused only if the job is to run. */
static const char *locate(struct dp_heap *heap, const char *directory, const char *name)
{
    const char *beside = dp_absolute_path(heap, directory, name);
    if (directory && (strchr(name, '/') || access(beside, F_OK) == 0))
        return beside;
    struct dp_executable executable;
    struct dp_error ignored;
    return dp_executable_find(heap, name, &executable, &ignored)
               ? dp_absolute_path(heap, NULL, executable.path)
               : name;
}

static bool is_rank_option(const char *word)
{
    word += word[1] == '-' ? 2 : 1;
    const size_t length = strcspn(word, "=");
    return length > 0 && strncmp(word, "np", length) == 0;
}

static bool add_app(struct dp_options *options, const char *directory, char *const *words, size_t count,
                    struct dp_error *error)
{
    const char *ranks = NULL;
    size_t next = 0;
    for (; next < count && words[next][0] == '-'; next++) {
        if (!is_rank_option(words[next]))
            return DP_FAIL(error,
                           "only -n may follow ':'; give %s before the first program, for the whole job",
                           words[next]);
        const char *equals = strchr(words[next], '=');
        ranks = equals ? equals + 1 : ++next < count ? words[next] : NULL;
    }
    if (next >= count)
        return DP_FAIL(error, "no program follows ':'");
    if (!ranks || !options->ranks)
        return DP_FAIL(error, "with several programs, each needs its own -n");
    int64_t checked;
    if (!dp_parse_integer(ranks, 1, DP_MOST_RANKS, &checked, error))
        return DP_FAIL_WITHIN(error, "-n of %s", words[next]);
    bool is_set = set(options, "app-ranks", ranks, error) &&
                  set(options, "app-path", locate(options->heap, directory, words[next]), error);
    for (; is_set && next < count; next++)
        is_set = set(options, "app-word", words[next], error);
    return is_set;
}

static size_t find_colon(struct dp_words words, size_t from)
{
    while (from < words.count && strcmp(words.items[from], ":") != 0)
        from++;
    return from;
}

bool dp_apps_split(struct dp_options *options, const char *directory, struct dp_error *error)
{
    const struct dp_words words = options->command;
    const size_t first_colon = find_colon(words, 0);
    if (first_colon == words.count)
        return true;
    if (first_colon == 0)
        return DP_FAIL(error, "no program comes before ':'");
    for (size_t colon = first_colon, end; colon < words.count; colon = end) {
        end = find_colon(words, colon + 1);
        if (!add_app(options, directory, words.items + colon + 1, end - colon - 1, error))
            return false;
    }
    options->command.items[first_colon] = NULL;
    options->command.count = first_colon;
    return true;
}
