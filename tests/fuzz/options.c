/* The options of `doppel run`, as a NAME=VALUE on each line. What is taken must survive its encoding. */
#include "runtime/launch/options.h"
#include "rig.h"

static bool parse(struct dp_heap *heap, const char *path, char *text, struct dp_error *error)
{
    (void)path;
    struct dp_options options = dp_options_default(heap), decoded = dp_options_default(heap);
    for (char *value; (value = strsep(&text, "\n"));) {
        const struct dp_option *option = dp_option_find(strsep(&value, "="), error);
        if (option && value && !(option->value && strcmp(option->value, "FILE") == 0))
            dp_options_set(&options, option, value, error);
    }
    const bool is_decoded = dp_options_decode(&decoded, dp_options_encode(&options, false), error);
    DP_ASSERT(is_decoded && decoded.settings.count == options.settings.count);
    return dp_options_check(&options, error);
}
