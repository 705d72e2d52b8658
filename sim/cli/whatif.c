#include "study/whatif.h"
#include "base/params.h"
#include "base/units.h"
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

enum { MOST_WORKERS = 4096 };

static void help(void)
{
    puts("Usage: doppel whatif SCENARIO [OPTIONS]\n\n"
         "Runs every point of a scenario's sweeps with every seed, prints a table and names the best "
         "point.\n\n"
         "  --out DIR         Where to write results.csv. Default: NAME-results, for NAME.xml\n"
         "  -j N              Runs side by side. Default: one for each processor, or 1 live\n"
         "  --set NAME=VALUE  Replace a sweep's values, the number of seeds, or an option of the job\n"
         "  --live            Run on this machine, not on the scenario's platform\n\n"
         "Example:\n"
         "  doppel whatif how-often-to-checkpoint.xml --set 'every=10 20 30' --set mtbf=2d");
}

struct request {
    struct dp_whatif whatif;
    const char *path;
    struct dp_words overrides;
};

static bool take_option(struct dp_heap *heap, struct dp_arguments *arguments, const char *name,
                        struct request *request, struct dp_error *error)
{
    enum { OUT, WORKERS, SET, LIVE };
    int option;
    if (name[0] == 'j' && name[1] && !arguments->attached) { /* as in make: -j4 */
        arguments->attached = name + 1;
        name = "j";
    }
    if (!dp_parse_choice(name, "out|j|set|live", &option, error))
        return DP_FAIL_WITHIN(error, "unknown option");
    if (option == LIVE) {
        request->whatif.is_live = true;
        return !arguments->attached || DP_FAIL(error, "--live takes no value");
    }
    const char *value = dp_take_value(arguments, name, error);
    if (!value)
        return false;
    int64_t workers = request->whatif.workers;
    if (option == OUT)
        request->whatif.directory = value;
    else if (option == SET)
        dp_words_add(heap, &request->overrides, value, strlen(value));
    else if (!dp_parse_integer(value, 1, MOST_WORKERS, &workers, error))
        return DP_FAIL_WITHIN(error, "-j");
    request->whatif.workers = (int)workers;
    return *value || DP_FAIL(error, "the option '%s' needs a value", name);
}

static bool parse(struct dp_heap *heap, struct dp_arguments *arguments, struct request *request,
                  struct dp_error *error)
{
    while (arguments->count > 0) {
        const char *name = dp_take_option(arguments);
        if (name && !take_option(heap, arguments, name, request, error))
            return false;
        if (!name && request->path)
            return DP_FAIL(error, "whatif takes one scenario");
        if (!name)
            request->path = dp_take_operand(arguments);
    }
    if (!request->path)
        return DP_FAIL(error, "no scenario was given");
    if (!request->whatif.directory) {
        const char *file = basename(request->path), *dot = strrchr(file, '.');
        request->whatif.directory =
            dp_format(heap, "%.*s-results", (int)(dot ? dot - file : (int)strlen(file)), file);
    }
    return true;
}

static bool load(struct dp_heap *heap, const struct request *request, struct dp_scenario *scenario,
                 struct dp_error *error)
{
    if (!dp_scenario_load(heap, request->path, scenario, error))
        return false;
    for (size_t i = 0; i < request->overrides.count; i++)
        if (!dp_scenario_override(scenario, request->overrides.items[i], error))
            return DP_FAIL_WITHIN(error, "--set");
    return true;
}

static int run(int argc, char **argv)
{
    struct dp_heap heap;
    dp_heap_init(&heap);
    struct dp_arguments arguments = {.count = argc, .next = argv};
    struct dp_scenario scenario;
    struct request request = {.whatif.scenario = &scenario};
    struct dp_error error;
    const bool is_ready =
        parse(&heap, &arguments, &request, &error) && load(&heap, &request, &scenario, &error);
    const int status = is_ready ? dp_whatif_run(&request.whatif) : dp_refuse(&error);
    dp_heap_release(&heap);
    return status;
}

const struct dp_command dp_whatif_command = {"whatif", "Sweep a scenario and name the best point", help, run};
