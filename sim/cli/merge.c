#include "cli/commands.h"
#include "study/results/archive.h"

#include <stdio.h>
#include <string.h>

static void help(void)
{
    puts("Usage: doppel merge DIRECTORY... --out DIRECTORY\n\n"
         "Joins the results of `doppel whatif --shard` into those of the whole study.\n\n"
         "Example:\n"
         "  doppel merge shards/* --out results");
}

static bool parse(struct dp_arguments *arguments, struct dp_heap *heap, struct dp_words *shards,
                  const char **directory, struct dp_error *error)
{
    while (arguments->count > 0) {
        const char *name = dp_take_option(arguments), *shard = name ? NULL : dp_take_operand(arguments);
        if (shard)
            dp_words_add(heap, shards, shard, strlen(shard));
        if (name && strcmp(name, "out") != 0)
            return DP_FAIL(error, "unknown option '%s': merge takes only --out", name);
        if (name)
            *directory = dp_take_value(arguments, name, error);
        if (!*directory)
            return false;
    }
    return (shards->count > 0 && **directory) ||
           DP_FAIL(error, "merge takes the shards' directories, and --out DIRECTORY");
}

static int run(int argc, char **argv)
{
    struct dp_heap heap;
    dp_heap_init(&heap);
    struct dp_words shards = {0};
    const char *directory = "";
    struct dp_error error;
    const int status =
        parse(&(struct dp_arguments){.count = argc, .next = argv}, &heap, &shards, &directory, &error)
            ? dp_archive_merge(&heap, shards, directory)
            : dp_refuse(&error);
    dp_heap_release(&heap);
    return status;
}

const struct dp_command dp_merge_command = {"merge", "Join the shards of a study", help, run};
