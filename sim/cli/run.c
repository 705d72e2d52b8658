#include "cli/commands.h"
#include "runtime/launch/apps.h"
#include "runtime/launch/flags.h"
#include "runtime/launch/launch.h"

#include <stdio.h>
#include <string.h>

static void help(void)
{
    static const char *const realm_notes[] = {
        [DP_REALMS_LIVE] = " (live)", [DP_REALMS_SIMULATED] = " (simulated)", [DP_REALMS_BOTH] = ""};
    puts("Usage: doppel run [OPTIONS] PROGRAM [ARGUMENTS] [: -n N [OPTIONS] PROGRAM [ARGUMENTS]]...\n\n"
         "Runs one job: simulated with --platform, and otherwise live on this machine.\n");
    for (size_t i = 0; i < dp_option_count; i++) {
        const struct dp_option *option = &dp_option_table[i];
        if (option->help)
            printf("  %s%s%s%s%s\n        %s\n", option->name[1] ? "--" : "-", option->name,
                   option->value ? " " : "", option->value ? option->value : "", realm_notes[option->realms],
                   option->help);
    }
    puts("\nThe flags of Open MPI's and MPICH's launchers are taken too.\n"
         "Times take ns, us, ms, s, min, h, d or y.\n"
         "Exit status: the program's own, 128 + a signal, 2 for bad input, 110 for a timeout, 111 for a\n"
         "deadlock, or 112 for a failure with no restart left.\n\n"
         "Example:\n"
         "  doppel run -n 64 --platform fat-tree.xml --mtbf 30d --restarts 100 ./app");
}

bool dp_take_programs(struct dp_arguments *arguments, struct dp_options *options, struct dp_error *error)
{
    for (const char *word; (word = dp_take_operand(arguments));)
        dp_words_add(options->heap, &options->command, word, strlen(word));
    return dp_apps_split(options, NULL, error);
}

static bool parse(struct dp_arguments *arguments, struct dp_options *options, struct dp_error *error)
{
    for (const char *name; (name = dp_take_option(arguments));)
        if (!dp_take_flag(arguments, name, options, error))
            return false;
    return dp_take_programs(arguments, options, error);
}

int dp_with_job_options(int argc, char **argv,
                        int (*act)(struct dp_arguments *arguments, struct dp_options *options))
{
    struct dp_heap heap;
    dp_heap_init(&heap);
    struct dp_options options = dp_options_default(&heap);
    const int status = act(&(struct dp_arguments){.count = argc, .next = argv}, &options);
    dp_heap_release(&heap);
    return status;
}

static int parse_and_launch(struct dp_arguments *arguments, struct dp_options *options)
{
    struct dp_error error;
    return parse(arguments, options, &error) ? dp_launch(options, 1) : dp_refuse(&error);
}

static int run(int argc, char **argv)
{
    return dp_with_job_options(argc, argv, parse_and_launch);
}

const struct dp_command dp_run_command = {"run", "Run one job, simulated or live", help, run};
