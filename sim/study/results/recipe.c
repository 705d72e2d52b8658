#include "study/results/recipe.h"

#include "study/scenario/values.h"

#include <string.h>

static bool is_legible(const char *word)
{
    json_t *string = json_string(word);
    const bool is_utf8 = string != NULL;
    json_decref(string);
    while ((unsigned char)*word >= ' ')
        word++;
    return is_utf8 && !*word;
}

static void add_word(struct dp_text *command, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*word && !word[strspn(word, plain)]) {
        dp_text_print(command, " %s", word);
        return;
    }
    const bool is_literal = is_legible(word);
    dp_text_print(command, " %s'", is_literal ? "" : "$");
    for (; *word; word++) {
        if (!is_literal && !strchr(plain, *word))
            dp_text_print(command, "\\%03o", (unsigned char)*word);
        else if (*word == '\'')
            dp_text_print(command, "'\\''");
        else
            dp_text_append(command, word, 1);
    }
    dp_text_print(command, "'");
}

static void add_setting(struct dp_text *command, const char *assignment)
{
    add_word(command, "--set");
    add_word(command, assignment);
}

static bool is_swept(const struct dp_scenario *scenario, const char *name)
{
    for (size_t i = 0; i < scenario->sweep_count; i++)
        if (strcmp(scenario->sweeps[i].name, name) == 0)
            return true;
    return false;
}

/* --set reaches only the first job's own attribute, and a sweep of the same name before that. */
static bool can_set_seed(const struct dp_scenario *scenario)
{
    return scenario->job_count == 1 && !is_swept(scenario, "seed") && !is_swept(scenario, "seeds") &&
           !dp_scenario_find(scenario, "option");
}

struct dp_recipe dp_recipe_of(const struct dp_scenario *scenario, struct dp_words overrides, bool is_live)
{
    const bool sets_seed = can_set_seed(scenario);
    struct dp_text command = {.heap = scenario->heap};
    dp_text_print(&command, "doppel whatif");
    add_word(&command, dp_format(scenario->heap, "%s%s", *scenario->path == '-' ? "./" : "", scenario->path));
    if (is_live)
        add_word(&command, "--live");
    for (size_t i = 0; i < overrides.count; i++) {
        const char *assignment = overrides.items[i];
        const char *name = dp_setting_name(scenario->heap, assignment);
        if (!is_swept(scenario, name) && !(sets_seed && dp_is_among(name, "seed seeds")))
            add_setting(&command, assignment);
    }
    return (struct dp_recipe){command.bytes, sets_seed};
}

const char *dp_recipe_for_row(struct dp_recipe recipe, const struct dp_results *results, size_t row)
{
    const struct dp_scenario *scenario = results->scenario;
    const size_t seeds = (size_t)scenario->seed_count;
    struct dp_text command = {.heap = scenario->heap};
    dp_text_print(&command, "%s", recipe.command ? recipe.command : "doppel whatif SCENARIO");
    for (size_t i = 0; i < scenario->sweep_count; i++)
        add_setting(&command, dp_format(scenario->heap, "%s=%s", scenario->sweeps[i].name,
                                        dp_sweep_spelling(scenario->heap,
                                                          dp_scenario_value(scenario, row / seeds, i))));
    if (dp_results_record(results, row))
        add_setting(&command,
                    dp_format(scenario->heap, "compute-replay=%s", dp_results_record(results, row)));
    if (recipe.sets_seed)
        dp_text_print(&command, " --set seeds=1 --set seed=%" JSON_INTEGER_FORMAT,
                      json_integer_value(json_object_get(results->rows[row], "seed")));
    else
        dp_text_print(&command, " --shard %zu/%zu", row % seeds + 1, seeds);
    dp_text_print(&command, " --out run-%zu", row);
    return command.bytes;
}
