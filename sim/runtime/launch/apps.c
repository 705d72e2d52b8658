#include "runtime/launch/apps.h"

#include "base/os/files.h"
#include "base/text/units.h"
#include "runtime/launch/flags.h"
#include "runtime/launch/program.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool dp_parse_app_next(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    (void)field, (void)value, (void)error;
    DP_APPEND(options->heap, options->further_apps, options->further_app_count,
              (struct dp_app){.first_host = options->policy.hosts.count});
    return true;
}

static struct dp_app *last_app(const struct dp_options *options, struct dp_error *error)
{
    if (options->further_app_count > 0)
        return &options->further_apps[options->further_app_count - 1];
    dp_error_set(error, "write further programs as ': -n N PROGRAM ARGUMENTS'");
    return NULL;
}

bool dp_parse_app_ranks(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    (void)field;
    struct dp_app *app = last_app(options, error);
    int64_t ranks;
    if (!app || !dp_parse_integer(value, 1, DP_MOST_RANKS, &ranks, error))
        return false;
    app->ranks = (int)ranks;
    return dp_options_rank_count(options) <= DP_MOST_RANKS ||
           DP_FAIL(error, "a job may have at most %d ranks", DP_MOST_RANKS);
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

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

const char *dp_app_locate(struct dp_heap *heap, const struct dp_app_setup *setup, const char *directory,
                          const char *name)
{
    const char *search_path = setup->search_path && !strchr(name, '/') ? setup->search_path : "";
    struct dp_words places = dp_split(heap, search_path, ":");
    if (setup->directory)
        dp_words_add(heap, &places, setup->directory, strlen(setup->directory));
    if (directory)
        dp_words_add(heap, &places, directory, strlen(directory));
    for (size_t i = 0; i < places.count; i++) {
        const char *candidate = dp_absolute_path(heap, places.items[i], name);
        if (is_file(candidate))
            return candidate;
    }
    return strchr(name, '/') && (directory || setup->directory) ? dp_absolute_path(heap, directory, name)
                                                                : name;
}

/* One that is not found keeps its name, and is refused only if the job is to run. */
static const char *locate(struct dp_heap *heap, const struct dp_app_setup *setup, const char *directory,
                          const char *name)
{
    name = dp_app_locate(heap, setup, directory, name);
    struct dp_executable executable;
    struct dp_error ignored;
    return dp_executable_find(heap, name, &executable, &ignored)
               ? dp_absolute_path(heap, NULL, executable.path)
               : name;
}

static bool add_app(struct dp_options *options, const char *directory, struct dp_arguments words,
                    struct dp_error *error)
{
    set(options, "app-next", "true", error);
    for (const char *name; (name = dp_take_option(&words));)
        if (!dp_take_flag(&words, name, options, error))
            return DP_FAIL_WITHIN(error, "after ':'");
    const struct dp_app *app = last_app(options, error);
    if (words.count == 0)
        return DP_FAIL(error, "no program follows ':'");
    if (!app->ranks || !options->ranks)
        return DP_FAIL(error, "with several programs, each needs its own -n");
    bool is_set = set(options, "app-path", locate(options->heap, &app->setup, directory, *words.next), error);
    for (const char *word; is_set && (word = dp_take_operand(&words));)
        is_set = set(options, "app-word", word, error);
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
        if (!add_app(options, directory,
                     (struct dp_arguments){.count = (int)(end - colon - 1), .next = words.items + colon + 1},
                     error))
            return false;
    }
    options->command.items[first_colon] = NULL;
    options->command.count = first_colon;
    return true;
}
