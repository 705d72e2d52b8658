#include "study/trial.h"

#include "base/files.h"
#include "checkpoint/config.h"
#include "checkpoint/ini.h"
#include "runtime/apps.h"
#include "study/values.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* Relative, so that a run's output does not depend on where it took place. */
#define CHECKPOINT_CONFIG "checkpoint%s.cfg"

struct maker {
    struct dp_heap *heap;
    const struct dp_scenario *scenario;
    struct dp_trial_key key;
    struct dp_trial *trial;
    struct dp_options *job;
    const char *suffix; /* sets this job's checkpoint config and directories apart from the others' */
    struct dp_error *error;
};

/* Names and paths */

static const char *value_of(const struct maker *maker, const char *name)
{
    struct dp_suggestion suggestion = {.typed = name};
    if (strcmp(name, "checkpoint") == 0)
        return dp_format(maker->heap, CHECKPOINT_CONFIG, maker->suffix);
    dp_suggest(&suggestion, "checkpoint");
    for (size_t i = 0; i < maker->scenario->sweep_count; i++) {
        if (strcmp(name, maker->scenario->sweeps[i].name) == 0)
            return dp_scenario_value(maker->scenario, maker->key.point, i);
        dp_suggest(&suggestion, maker->scenario->sweeps[i].name);
    }
    dp_error_set(maker->error, "no sweep is called '%s'%s", name, suggestion.hint);
    return NULL;
}

static const char *expand(const struct maker *maker, const char *text)
{
    struct dp_text expanded = {.heap = maker->heap};
    for (const char *start; (start = strstr(text, "${"));) {
        const char *end = strchr(start, '}');
        if (!end) {
            dp_error_set(maker->error, "'%s' lacks its closing brace", start);
            return NULL;
        }
        const char *value =
            value_of(maker, dp_format(maker->heap, "%.*s", (int)(end - start - 2), start + 2));
        if (!value)
            return NULL;
        dp_text_print(&expanded, "%.*s%s", (int)(start - text), text, value);
        text = end + 1;
    }
    dp_text_print(&expanded, "%s", text);
    return expanded.bytes;
}

static bool expand_element(const struct maker *maker, const struct dp_element *element,
                           struct dp_element *expanded)
{
    *expanded = *element;
    expanded->attributes = DP_NEW_ARRAY(maker->heap, struct dp_attribute, element->attribute_count);
    for (size_t i = 0; i < element->attribute_count; i++) {
        expanded->attributes[i].name = element->attributes[i].name;
        expanded->attributes[i].value = expand(maker, element->attributes[i].value);
        if (!expanded->attributes[i].value)
            return false;
    }
    return true;
}

/* Beside the scenario, or failing that beside the shipped ones, so that a copy of one of those works
 * anywhere. */
static const char *resolve(const struct maker *maker, const char *path)
{
    const char *own =
        dp_absolute_path(maker->heap, dp_directory_of(maker->heap, maker->scenario->path), path);
    const char *shipped =
        dp_absolute_path(maker->heap, dp_library_path(maker->heap, "../share/doppel/scenarios"), path);
    return access(own, F_OK) != 0 && access(shipped, F_OK) == 0 ? shipped : own;
}

/* The job */

static bool set_option(const struct maker *maker, const char *name, const char *value)
{
    const struct dp_option *option = dp_option_find(name, maker->error);
    if (!option)
        return false;
    if (maker->key.is_fault_free &&
        dp_is_among(name, "fault mtbf rack-mtbf rack-size weibull-shape failure-log delay unbuffered trace"))
        return true;
    if (maker->key.is_live && (!(option->realms & DP_REALMS_LIVE) || strcmp(name, "platform") == 0)) {
        dp_words_add(maker->heap, &maker->trial->left_out, name, strlen(name));
        return true;
    }
    const bool is_path = (option->value && strcmp(option->value, "FILE") == 0) ||
                         (strcmp(name, "topology") == 0 && dp_topology_is_file(value));
    return dp_options_set(maker->job, option, is_path ? resolve(maker, value) : value, maker->error);
}

static bool add_arguments(const struct maker *maker, const char *text)
{
    return dp_split_quoted(maker->heap, text, &maker->job->command, maker->error) ||
           DP_FAIL_WITHIN(maker->error, "args");
}

static bool take_job(const struct maker *maker, const struct dp_element *job)
{
    const char *program = dp_attribute_of(job, "program"), *beside = resolve(maker, program);
    if (strchr(program, '/') || access(beside, F_OK) == 0)
        program = beside;
    dp_words_add(maker->heap, &maker->job->command, program, strlen(program));
    for (size_t i = 0; i < job->attribute_count; i++) {
        const struct dp_attribute *attribute = &job->attributes[i];
        /* Version 1 of the format has ignore-stored, which asks for what every run does. */
        if (dp_is_among(attribute->name, "program ignore-stored"))
            continue;
        if (strcmp(attribute->name, "args") == 0 ? !add_arguments(maker, attribute->value)
                                                 : !set_option(maker, attribute->name, attribute->value))
            return false;
    }
    return dp_apps_split(maker->job, dp_directory_of(maker->heap, maker->scenario->path), maker->error);
}

static bool take_fault(const struct maker *maker, const struct dp_element *fault)
{
    struct dp_text text = {.heap = maker->heap};
    dp_text_print(&text, "%s", dp_attribute_of(fault, "kind"));
    for (size_t i = 0; i < fault->attribute_count; i++) {
        const struct dp_attribute *attribute = &fault->attributes[i];
        if (strcmp(attribute->name, "kind") == 0 || strcmp(attribute->name, "job") == 0)
            continue;
        /* Blanks part a fault's keys, so one inside a value goes: "10 min" closes up, and hosts
         * take commas. */
        const struct dp_words words = dp_split(maker->heap, attribute->value, " \t\r\n");
        if (words.count > 1 && !dp_is_among(attribute->name, "host at for"))
            return DP_FAIL(maker->error, "%s='%s' holds more than one value", attribute->name,
                           attribute->value);
        dp_text_print(&text, " %s=", attribute->name);
        for (size_t w = 0; w < words.count; w++)
            dp_text_print(&text, "%s%s", w > 0 && strcmp(attribute->name, "host") == 0 ? "," : "",
                          words.items[w]);
    }
    return set_option(maker, "fault", text.bytes);
}

static bool take_delay(const struct maker *maker, const struct dp_element *delay)
{
    struct dp_text text = {.heap = maker->heap};
    for (size_t i = 0; i < delay->attribute_count; i++)
        dp_text_print(&text, "%s%s=%s", i ? " " : "", delay->attributes[i].name, delay->attributes[i].value);
    return set_option(maker, "delay", text.bytes);
}

static bool take_option(const struct maker *maker, const struct dp_element *option)
{
    return set_option(maker, dp_attribute_of(option, "name"), dp_attribute_of(option, "value"));
}

static bool take_param(const struct maker *maker, const struct dp_element *param)
{
    return set_option(
        maker, "param",
        dp_format(maker->heap, "%s=%s", dp_attribute_of(param, "name"), dp_attribute_of(param, "value")));
}

static bool take_input(const struct maker *maker, const struct dp_element *input)
{
    const char *source = resolve(maker, dp_attribute_of(input, "path")), *name = dp_attribute_of(input, "as");
    struct stat status;
    if (access(source, R_OK) != 0 || stat(source, &status) != 0)
        return DP_FAIL(maker->error, "cannot read %s: %s", source, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return DP_FAIL(maker->error, "the input %s is not a file", source);
    name = name ? name : basename(source);
    if (!*name || *name == '/' || strstr(dp_format(maker->heap, "/%s/", name), "/../"))
        return DP_FAIL(maker->error, "as='%s' is not inside the run's working directory", name);
    DP_APPEND(maker->heap, maker->trial->inputs, maker->trial->input_count,
              (struct dp_input){name, source, NULL});
    return true;
}

/* The checkpoint config */

/* The first value of a key stands, and an empty one leaves the key out. */
static void add_setting(struct dp_element *settings, struct dp_heap *heap, const char *key, const char *value)
{
    key = dp_lower_case(dp_copy_text(heap, key));
    if (!dp_attribute_of(settings, key))
        dp_attribute_set(heap, settings, key, value);
}

static bool add_settings_from(const struct maker *maker, const char *path, struct dp_element *settings)
{
    struct dp_settings read = {0};
    if (!dp_ini_read(path, maker->heap, &read, maker->error))
        return false;
    for (size_t i = 0; i < read.count; i++)
        add_setting(settings, maker->heap, read.items[i].key,
                    read.items[i].value + strspn(read.items[i].value, " \t"));
    return true;
}

static bool take_checkpoint(const struct maker *maker, const struct dp_element *checkpoint)
{
    struct dp_element settings = {.name = checkpoint->name};
    const char *file = dp_attribute_of(checkpoint, "file");
    for (size_t i = 0; i < checkpoint->attribute_count; i++)
        if (checkpoint->attributes[i].value != file)
            add_setting(&settings, maker->heap, checkpoint->attributes[i].name,
                        checkpoint->attributes[i].value);
    if (!dp_element_check(&settings, "", dp_config_keys(maker->heap), maker->error))
        return false;
    if (file && !add_settings_from(maker, resolve(maker, file), &settings))
        return false;
    add_setting(&settings, maker->heap, "mode", "sync");
    add_setting(&settings, maker->heap, "scratch", "scratch");
    add_setting(&settings, maker->heap, "persistent", file ? "" : "persistent");

    /* Every run starts empty, and none may touch real checkpoints: its directories are its own. */
    struct dp_text config = {.heap = maker->heap};
    for (size_t i = 0; i < settings.attribute_count; i++) {
        const struct dp_attribute *setting = &settings.attributes[i];
        if (*setting->value)
            dp_text_print(&config, "%s = %s\n", setting->name,
                          dp_is_among(setting->name, "scratch persistent meta")
                              ? dp_format(maker->heap, "%s%s", setting->name, maker->suffix)
                              : setting->value);
    }
    DP_APPEND(maker->heap, maker->trial->inputs, maker->trial->input_count,
              (struct dp_input){value_of(maker, "checkpoint"), NULL, config.bytes ? config.bytes : ""});
    return true;
}

static bool take_expectation(const struct maker *maker, const struct dp_element *expect)
{
    DP_APPEND(maker->heap, maker->trial->expectations, maker->trial->expectation_count, *expect);
    return true;
}

static const struct {
    const char *element;
    bool (*take)(const struct maker *maker, const struct dp_element *element);
} takers[] = {
    {"job", take_job},     {"fault", take_fault},           {"param", take_param},
    {"input", take_input}, {"checkpoint", take_checkpoint}, {"expect", take_expectation},
    {"delay", take_delay}, {"option", take_option},
};

static bool take_element(const struct maker *maker, const struct dp_element *element)
{
    struct dp_element expanded;
    for (size_t i = 0; i < DP_COUNT_OF(takers); i++)
        if (strcmp(element->name, takers[i].element) == 0)
            return expand_element(maker, element, &expanded) && takers[i].take(maker, &expanded);
    return true;
}

/* Parameters and checkpoint settings go with every job, a fault with the one that it names, and the rest with
 * the first. */
static bool concerns(const struct dp_element *element, const struct dp_element *job, bool is_first)
{
    const char *wanted = dp_attribute_of(element, "job"), *name = dp_attribute_of(job, "name");
    if (strcmp(element->name, "job") == 0)
        return element == job;
    if (strcmp(element->name, "fault") == 0 && wanted)
        return name && strcmp(wanted, name) == 0;
    return is_first || strcmp(element->name, "param") == 0 || strcmp(element->name, "checkpoint") == 0;
}

static bool share_machine(const struct maker *maker)
{
    const struct dp_options *first = maker->trial->jobs;
    const char *own = maker->job->platform;
    if (own && (!first->platform || strcmp(own, first->platform) != 0))
        return DP_FAIL(maker->error, "a scenario's jobs share the first one's platform");
    if (maker->job->vm && maker->trial->job_count > 1)
        return DP_FAIL(maker->error, "several jobs bring their own machine, and take no vm");
    if (!first->platform)
        return true;
    const bool keeps_compute =
        maker->key.may_measure || maker->job->compute != DP_COMPUTE_AUTO || maker->job->compute_record;
    return set_option(maker, "platform", first->platform) &&
           (keeps_compute || set_option(maker, "compute", "declared"));
}

static bool make_job(const struct maker *maker, const struct dp_element *job)
{
    const struct dp_scenario *scenario = maker->scenario;
    *maker->job = dp_options_default(maker->heap);
    maker->job->shares_machine = true;
    if (!dp_scenario_find(scenario, "checkpoint") && !take_checkpoint(maker, &(struct dp_element){0}))
        return false;
    for (size_t i = 0; i < scenario->root.child_count; i++) {
        const struct dp_element *element = &scenario->root.children[i];
        if (concerns(element, job, maker->job == maker->trial->jobs) && !take_element(maker, element))
            return dp_scenario_blame(scenario, element, maker->error);
    }
    const uint64_t seed = maker->job->facts.seed + (uint64_t)maker->key.repetition;
    return (set_option(maker, "seed", dp_format(maker->heap, "%" PRIu64, seed)) && share_machine(maker)) ||
           dp_scenario_blame(scenario, job, maker->error);
}

bool dp_trial_make(struct dp_heap *heap, const struct dp_scenario *scenario, struct dp_trial_key key,
                   struct dp_trial *trial, struct dp_error *error)
{
    *trial = (struct dp_trial){.job_count = scenario->job_count,
                               .jobs = DP_NEW_ARRAY(heap, struct dp_options, scenario->job_count)};
    for (size_t i = 0; i < scenario->job_count; i++) {
        const char *suffix = i > 0 ? dp_format(heap, "-%zu", i + 1) : "";
        if (!make_job(&(struct maker){heap, scenario, key, trial, &trial->jobs[i], suffix, error},
                      scenario->jobs[i]))
            return false;
    }
    return true;
}

static bool copy_file(const char *source, const char *name, struct dp_error *error)
{
    struct stat status;
    const int from = open(source, O_RDONLY | O_CLOEXEC);
    const int to = from >= 0 && fstat(from, &status) == 0
                       ? open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, status.st_mode | S_IWUSR)
                       : -1;
    ssize_t copied = to < 0 ? -1 : 1;
    while (copied > 0)
        copied = sendfile(to, from, NULL, INT_MAX);
    const bool is_whole =
        copied == 0 || DP_FAIL(error, "cannot copy %s to %s: %s", source, name, strerror(errno));
    close(from);
    close(to);
    return is_whole;
}

bool dp_trial_stage(const struct dp_trial *trial, struct dp_error *error)
{
    for (size_t i = 0; i < trial->input_count; i++) {
        const struct dp_input *input = &trial->inputs[i];
        if (!dp_make_directories(dp_directory_of(trial->jobs->heap, input->name), error))
            return false;
        if (input->source ? !copy_file(input->source, input->name, error)
                          : !dp_write_file(input->name, input->contents, strlen(input->contents), error))
            return false;
    }
    return true;
}
