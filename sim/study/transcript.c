#include "study/transcript.h"

#include "base/files.h"
#include "runtime/program.h"
#include "xml/markup.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *name_of(struct dp_heap *heap, const char *assignment)
{
    return dp_format(heap, "%.*s", (int)strcspn(assignment, "="), assignment);
}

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
            dp_markup_attribute(xml, name_of(xml->heap, words.items[i]), value_of(words.items[i]));
        else
            dp_markup_attribute(xml, "kind", words.items[i]);
    }
    dp_text_print(xml, "/>\n");
}

static void add_named_value(struct dp_text *xml, const char *element, const char *assignment)
{
    dp_text_print(xml, "  <%s", element);
    dp_markup_attribute(xml, "name", name_of(xml->heap, assignment));
    dp_markup_attribute(xml, "value", value_of(assignment));
    dp_text_print(xml, "/>\n");
}

static bool stays_inside(const char *path)
{
    return *path != '/' && !strstr(path, "../");
}

static void add_input(struct dp_text *xml, const char *path)
{
    dp_text_print(xml, "  <input");
    dp_markup_attribute(xml, "path", dp_absolute_path(xml->heap, NULL, path));
    if (stays_inside(path))
        dp_markup_attribute(xml, "as", path);
    dp_text_print(xml, "/>\n");
}

/* A run has a working directory of its own, so a file is either copied there or named in full. */
static void add_command(struct dp_text *job, struct dp_text *elements, struct dp_words command,
                        const char *program)
{
    struct dp_text arguments = {.heap = job->heap};
    for (size_t i = 1; i < command.count; i++) {
        const char *word = command.items[i];
        struct stat status;
        const bool is_file = stat(word, &status) == 0 && S_ISREG(status.st_mode);
        if (is_file && stays_inside(word) && access(word, X_OK) != 0)
            add_input(elements, word);
        else if (is_file)
            word = dp_absolute_path(job->heap, NULL, word);
        dp_text_print(&arguments, "%s%s", i > 1 ? " " : "", dp_quote_word(job->heap, word));
    }
    dp_markup_attribute(job, "program", dp_absolute_path(job->heap, NULL, program));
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

static void add_setting(struct dp_text *job, struct dp_text *elements, struct dp_words settings, size_t index)
{
    const char *name = name_of(job->heap, settings.items[index]), *value = value_of(settings.items[index]);
    struct dp_error checked_before;
    const char *form = dp_option_find(name, &checked_before)->value;
    if ((form && strcmp(form, "FILE") == 0) || (strcmp(name, "topology") == 0 && dp_topology_is_file(value)))
        value = dp_absolute_path(job->heap, NULL, value);
    if (strcmp(name, "fault") == 0 || strcmp(name, "delay") == 0)
        add_element(elements, name, value, " \t\r\n");
    else if (strcmp(name, "param") == 0)
        add_named_value(elements, name, value);
    else if (dp_is_among(name, "x cfg link-bandwidth link-latency host-speed disk-bandwidth"))
        add_named_value(elements, "option", settings.items[index]);
    else if (!is_set_again(settings, index))
        dp_markup_attribute(job, name, value);
}

bool dp_transcript_save(const struct dp_transcript *transcript, const char *path, struct dp_error *error)
{
    struct dp_executable executable;
    if (!dp_executable_find(transcript->heap, transcript->command.items[0], &executable, error))
        return false;
    struct dp_text xml = {.heap = transcript->heap}, elements = {.heap = transcript->heap};
    dp_text_print(&xml, "<scenario");
    dp_markup_attribute(&xml, "name", dp_format(xml.heap, "a failure of %s", basename(executable.path)));
    dp_text_print(&xml, " version=\"1\">\n  <job");
    add_command(&xml, &elements, transcript->command, executable.path);
    for (size_t i = 0; i < transcript->inputs.count; i++)
        add_input(&elements, transcript->inputs.items[i]);
    for (size_t i = 0; i < transcript->settings.count; i++)
        add_setting(&xml, &elements, transcript->settings, i);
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
