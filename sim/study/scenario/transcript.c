#include "study/scenario/transcript.h"

#include "base/os/files.h"
#include "runtime/launch/program.h"
#include "study/scenario/paths.h"
#include "study/scenario/values.h"
#include "xml/markup.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *value_of(const char *assignment)
{
    const char *equals = strchr(assignment, '=');
    return equals ? equals + 1 : "";
}

/* A word with no '=' is a fault's kind. */
static void add_element(struct dp_text *xml, const char *element, const char *assignments,
                        const char *separators)
{
    const struct dp_words words = dp_split(xml->heap, assignments, separators);
    dp_text_print(xml, "  <%s", element);
    for (size_t i = 0; i < words.count; i++) {
        if (strchr(words.items[i], '='))
            dp_markup_attribute(xml, dp_setting_name(xml->heap, words.items[i]), value_of(words.items[i]));
        else
            dp_markup_attribute(xml, "kind", words.items[i]);
    }
    dp_text_print(xml, "/>\n");
}

static void add_named_value(struct dp_text *xml, const char *element, const char *assignment)
{
    dp_text_print(xml, "  <%s", element);
    dp_markup_attribute(xml, "name", dp_setting_name(xml->heap, assignment));
    dp_markup_attribute(xml, "value", value_of(assignment));
    dp_text_print(xml, "/>\n");
}

static bool stays_inside(const char *path)
{
    return *path != '/' && !strstr(path, "../");
}

/* For an attribute that holds just a path, which starts beside the scenario anyway. */
static const char *file_path(struct dp_heap *heap, const char *directory, const char *path)
{
    const char *portable = dp_portable_path(heap, directory, path);
    if (!dp_has_prefix(portable, DP_HERE "/"))
        return portable;
    portable += strlen(DP_HERE "/");
    return strchr(portable, '/') ? portable : dp_format(heap, "./%s", portable);
}

static void add_input(struct dp_text *xml, const char *directory, const char *path)
{
    dp_text_print(xml, "  <input");
    dp_markup_attribute(xml, "path", file_path(xml->heap, directory, path));
    if (stays_inside(path))
        dp_markup_attribute(xml, "as", path);
    dp_text_print(xml, "/>\n");
}

/* A run has a working directory of its own, so a file that the word names, perhaps after an '=', is either
 * copied there or named from the scenario. */
static const char *portable_word(struct dp_text *elements, const char *directory, const char *word)
{
    struct dp_heap *heap = elements->heap;
    const char *path = access(word, F_OK) != 0 && strchr(word, '=') ? value_of(word) : word;
    struct stat status;
    const bool exists = stat(path, &status) == 0, is_file = exists && S_ISREG(status.st_mode);
    if (is_file && stays_inside(path) && access(path, X_OK) != 0) {
        add_input(elements, directory, path);
        return word;
    }
    const char *parent = dp_directory_of(heap, path);
    const bool is_absolute = *path == '/' && strcmp(parent, "/") != 0 && access(parent, F_OK) == 0;
    if (!is_absolute && !(is_file && (path == word || strchr(path, '/'))))
        return word;
    return dp_format(heap, "%.*s%s", (int)(path - word), word, dp_portable_path(heap, directory, path));
}

static void add_command(struct dp_text *job, struct dp_text *elements, const char *directory,
                        struct dp_words command, const char *program)
{
    struct dp_text arguments = {.heap = job->heap};
    for (size_t i = 1; i < command.count; i++)
        dp_text_print(&arguments, "%s%s", i > 1 ? " " : "",
                      dp_quote_word(job->heap, portable_word(elements, directory, command.items[i])));
    const bool is_on_path = *program == '/' && !strchr(command.items[0], '/');
    dp_markup_attribute(job, "program",
                        is_on_path ? command.items[0] : file_path(job->heap, directory, program));
    if (arguments.bytes)
        dp_markup_attribute(job, "args", arguments.bytes);
}

static bool is_set_again(struct dp_words settings, size_t index)
{
    const size_t length = strcspn(settings.items[index], "=") + 1;
    for (size_t later = index + 1; later < settings.count; later++)
        if (strncmp(settings.items[index], settings.items[later], length) == 0)
            return true;
    return false;
}

static void add_setting(struct dp_text *job, struct dp_text *elements, const char *directory,
                        struct dp_words settings, size_t index)
{
    const char *name = dp_setting_name(job->heap, settings.items[index]),
               *value = value_of(settings.items[index]);
    if (dp_option_names_file(name, value))
        value = file_path(job->heap, directory, value);
    else if (dp_is_among(name, "x app-env"))
        value = portable_word(elements, directory, value);
    if (strcmp(name, "fault") == 0 || strcmp(name, "delay") == 0)
        add_element(elements, name, value, " \t\r\n");
    else if (strcmp(name, "param") == 0)
        add_named_value(elements, name, value);
    else if (dp_is_among(name, "x app-env cfg link-bandwidth link-latency host-speed disk-bandwidth"))
        add_named_value(elements, "option", dp_format(job->heap, "%s=%s", name, value));
    else if (!is_set_again(settings, index))
        dp_markup_attribute(job, name, value);
}

static bool check_words(struct dp_words words, struct dp_error *error)
{
    for (size_t i = 0; i < words.count; i++)
        if (!dp_markup_can_hold(words.items[i]))
            return DP_FAIL(error, "'%s' is not UTF-8 text, and so cannot go in a scenario", words.items[i]);
    return true;
}

bool dp_transcript_save(const struct dp_transcript *transcript, const char *path, const char *directory,
                        struct dp_error *error)
{
    struct dp_executable executable;
    if (!check_words(transcript->command, error) || !check_words(transcript->settings, error) ||
        !check_words(transcript->inputs, error) || !check_words(transcript->expectations, error) ||
        !dp_executable_find(transcript->heap, transcript->command.items[0], &executable, error))
        return false;
    struct dp_text xml = {.heap = transcript->heap}, elements = {.heap = transcript->heap};
    dp_text_print(&xml, "<scenario");
    dp_markup_attribute(&xml, "name", dp_format(xml.heap, "a failure of %s", basename(executable.path)));
    dp_text_print(&xml, " version=\"1\">\n  <job");
    add_command(&xml, &elements, directory, transcript->command, executable.path);
    for (size_t i = 0; i < transcript->inputs.count; i++)
        add_input(&elements, directory, transcript->inputs.items[i]);
    for (size_t i = 0; i < transcript->settings.count; i++)
        add_setting(&xml, &elements, directory, transcript->settings, i);
    for (size_t i = 0; i < transcript->expectations.count; i++) {
        const char *expectation = transcript->expectations.items[i];
        add_element(&elements, "expect", expectation, dp_has_prefix(expectation, "metric=") ? " " : "");
    }
    dp_text_print(&xml, "/>\n%s</scenario>\n", elements.bytes ? elements.bytes : "");
    return dp_write_file(path, xml.bytes, xml.length, error);
}

const char *dp_transcript_command(const struct dp_transcript *transcript, const char *tool)
{
    struct dp_heap *heap = transcript->heap;
    return dp_format(heap, "doppel run --compute=declared%s %s%s",
                     dp_settings_for_shell(heap, transcript->settings, ""), tool,
                     dp_words_for_shell(heap, transcript->command));
}
