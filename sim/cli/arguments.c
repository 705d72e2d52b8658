#include "cli/commands.h"

#include <string.h>

int dp_refuse(const struct dp_error *error)
{
    dp_say("%s", error->text);
    return DP_EXIT_USAGE;
}

static bool refuse_option(struct dp_heap *heap, const char *name, const char *own_options,
                          struct dp_error *error)
{
    struct dp_suggestion suggestion = {.typed = name};
    const struct dp_words own = dp_split(heap, own_options, "|");
    for (size_t i = 0; i < own.count; i++)
        dp_suggest(&suggestion, own.items[i]);
    for (size_t i = 0; i < dp_option_count; i++)
        dp_suggest(&suggestion, dp_option_table[i].name);
    return DP_FAIL(error, "unknown option '%s'%s", name, suggestion.hint);
}

bool dp_take_other_option(struct dp_arguments *arguments, const char *name, const char *own_options,
                          struct dp_options *options, struct dp_error *error)
{
    return dp_option_find(name, error) ? dp_take_job_option(arguments, name, options, error)
                                       : refuse_option(options->heap, name, own_options, error);
}

bool dp_take_job_option(struct dp_arguments *arguments, const char *name, struct dp_options *options,
                        struct dp_error *error)
{
    const struct dp_option *option = dp_option_find(name, error);
    if (!option)
        return false;
    const char *value = option->value || arguments->attached ? dp_take_value(arguments, name, error) : "true";
    return value && dp_options_set(options, option, value, error);
}
