/* mpiexec and mpirun are `doppel run`. Options from the environment come first, so that a job script can be
 * simulated without a change. */
#include "cli/wrappers/wrapper.h"

#include <stdlib.h>
#include <string.h>
#include <wordexp.h>

static bool add_standing_options(struct dp_heap *heap, struct dp_words *command, struct dp_error *error)
{
    const char *options = getenv("DOPPEL_RUN_OPTIONS");
    wordexp_t words;
    if (wordexp(options ? options : "", &words, WRDE_NOCMD) != 0)
        return DP_FAIL(
            error, "DOPPEL_RUN_OPTIONS must be one line of words, quoted as for the shell, with no commands");
    for (size_t i = 0; i < words.we_wordc; i++)
        dp_add_word(heap, command, words.we_wordv[i]);
    wordfree(&words);
    return true;
}

static bool is(const char *argument, const char *option)
{
    return argument && strcmp(argument, option) == 0;
}

bool dp_wrap(struct dp_heap *heap, char **arguments, struct dp_error *error)
{
    const char *prefix = dp_find_prefix(heap, 3 /* libexec/doppel/bin */, error);
    if (!prefix)
        return false;
    struct dp_words command = {0};
    dp_add_word(heap, &command, dp_format(heap, "%s/bin/doppel", prefix));
    if (!is(*arguments, "--version")) {
        dp_add_word(heap, &command, "run");
        if (!is(*arguments, "--help") && !is(*arguments, "-h") &&
            !add_standing_options(heap, &command, error))
            return false;
    }
    for (; *arguments; arguments++)
        dp_add_word(heap, &command, *arguments);
    return dp_become(&command, error);
}
