/* Profiles: files of "TIME VALUE" lines that change a host or a link during the run. Each use gets a plain
 * copy of its own, since SimGrid aborts on an absolute path and on a file that is named twice. */
#include "platform/review.h"

#include "base/files.h"
#include "base/textfile.h"
#include "base/units.h"

#include <math.h>
#include <strings.h>
#include <unistd.h>

static const char *const attributes[] = {"speed_file", "state_file", "bandwidth_file", "latency_file",
                                         "file"};

/* Where SimGrid would look, but beside the platform first. */
static struct dp_words search_path(struct dp_review *review, const struct dp_element *root)
{
    const struct dp_platform *platform = review->platform;
    const char *beside = dp_directory_of(review->heap, platform->path);
    struct dp_words directories = {0};
    dp_words_add(review->heap, &directories, beside, strlen(beside));
    dp_words_add(review->heap, &directories, ".", 1);
    for (size_t i = 0; i < platform->settings.count; i++) {
        const char *setting = platform->settings.items[i], *value = strchr(setting, ':') + 1;
        if (dp_has_prefix(setting, "path:"))
            dp_words_add(review->heap, &directories, value, strlen(value));
    }
    for (size_t place = 0; place < root->child_count; place++) {
        const struct dp_element *config = &root->children[place];
        for (size_t i = 0; config->name && dp_element_is(config, "config") && i < config->child_count; i++) {
            const char *id = dp_attribute_of(&config->children[i], "id");
            const char *value = dp_attribute_of(&config->children[i], "value");
            if (id && value && strcmp(id, "path") == 0)
                dp_words_add(review->heap, &directories, value, strlen(value));
        }
    }
    return directories;
}

static const char *find(struct dp_review *review, const char *name, const struct dp_element *root)
{
    const struct dp_words directories = search_path(review, root);
    for (size_t i = 0; i < directories.count; i++) {
        const char *path = dp_absolute_path(review->heap, directories.items[i], name);
        if (access(path, F_OK) == 0)
            return path;
    }
    dp_error_set(review->error,
                 "the profile '%s' is missing; put it beside the platform, or give its full path", name);
    return NULL;
}

struct cursor {
    double time;
    double period, pause; /* negative if it does not loop so */
    bool is_stochastic;   /* and so left to SimGrid */
};

static bool take_loop(struct dp_review *review, struct dp_words words, struct cursor *cursor)
{
    double *seconds = strcmp(words.items[0], "LOOPAFTER") == 0 ? &cursor->pause : &cursor->period;
    return (words.count > 1 && dp_parse_number(words.items[1], seconds, review->error)) ||
           DP_FAIL(review->error, "%s needs a number of seconds", words.items[0]);
}

static bool copy_line(struct dp_review *review, const char *line, struct cursor *cursor, struct dp_text *copy)
{
    const struct dp_words words = dp_split(review->heap, line, " \t");
    if (words.count == 0 || strchr("#%", words.items[0][0]))
        return true;
    for (size_t i = 0; i < words.count; i++)
        dp_text_print(copy, "%s%c", words.items[i], i + 1 < words.count ? ' ' : '\n');
    for (size_t i = 0; i < words.count && i < 2; i++)
        cursor->is_stochastic |=
            dp_is_among(words.items[i], "STOCHASTIC DET EXP NORM UNIF EXPONENTIAL NORMAL UNIFORM");
    if (cursor->is_stochastic)
        return true;
    if (dp_is_among(words.items[0], "PERIODICITY LOOPAFTER"))
        return take_loop(review, words, cursor);
    double time, value;
    if (words.count < 2 || !dp_parse_number(words.items[0], &time, review->error) ||
        !dp_parse_number(words.items[1], &value, review->error))
        return DP_FAIL(review->error, "'%.60s' is not TIME VALUE; give two numbers of zero or more", line);
    if (time < cursor->time)
        return DP_FAIL(review->error, "the time %g comes after %g; sort the lines by time", time,
                       cursor->time);
    cursor->time = time;
    return true;
}

static bool check_loop(struct dp_review *review, const char *origin, struct cursor end)
{
    if (end.is_stochastic)
        return true;
    if (end.period > 0 && end.period < end.time)
        return DP_FAIL(review->error,
                       "%s: the periodicity of %g s ends before the last time, %g; lengthen it, or "
                       "write LOOPAFTER for a pause after the last line",
                       origin, end.period, end.time);
    const bool loops_at_once = end.time == 0 && fmax(end.period, end.pause) == 0;
    return !loops_at_once ||
           DP_FAIL(review->error, "%s: it repeats in no time, and so for ever; give it a period above 0",
                   origin);
}

static bool copy_lines(struct dp_review *review, const char *origin, char *rest, double period,
                       struct dp_text *copy)
{
    struct cursor cursor = {.period = period > 0 ? period : -1, .pause = -1};
    dp_text_append(copy, "", 0);
    for (int number = 1; rest; number++)
        if (!copy_line(review, strsep(&rest, "\n"), &cursor, copy))
            return DP_FAIL_WITHIN(review->error, "%s:%d", origin, number);
    return check_loop(review, origin, cursor);
}

static bool copy_file(struct dp_review *review, struct dp_element *element, const char *attribute,
                      const struct dp_element *root)
{
    const char *path = find(review, dp_attribute_of(element, attribute), root);
    char *lines = path ? dp_read_lines(review->heap, path, DP_LARGEST_PLATFORM, review->error) : NULL;
    struct dp_text copy = {.heap = review->heap};
    if (!lines || !copy_lines(review, path, lines, 0, &copy))
        return false;
    if (copy.length == 0)
        dp_review_doubt(review, element, DP_SUBJECT_NONE, "the profile '%s' is empty; fill it or remove it",
                        dp_attribute_of(element, attribute));
    const char *name = dp_format(review->heap, "doppel-profile-%zu", review->profile_count++);
    dp_attribute_set(review->heap, element, attribute, name);
    return dp_write_file(dp_absolute_path(review->heap, review->platform->directory, name), copy.bytes,
                         copy.length, review->error);
}

static bool has(const struct dp_element *element, const char *attribute, const char *wanted)
{
    const char *value = dp_attribute_of(element, attribute);
    return value && (wanted ? strcmp(value, wanted) == 0 : *value);
}

void dp_review_states(struct dp_review *review, struct dp_element *element)
{
    const char *id = dp_attribute_of(element, "id");
    if (has(element, "state", "OFF"))
        dp_review_doubt(review, element, dp_element_is(element, "link") ? DP_SUBJECT_LINK : DP_SUBJECT_HOST,
                        "%s '%s' has state=\"OFF\"; remove that, or give it a state_file", element->name, id);
    dp_attribute_set(review->heap, element, "state", NULL);
    if (!dp_element_is(element, "cluster"))
        return;
    if (has(element, "speed_file", NULL) || has(element, "state_file", NULL))
        dp_review_doubt(
            review, element, DP_SUBJECT_HOST,
            "SimGrid no longer follows the profiles of cluster '%s'; remove them, or list each <host>", id);
    dp_attribute_set(review->heap, element, "speed_file", NULL);
    dp_attribute_set(review->heap, element, "state_file", NULL);
}

/* What follows a line's numbers is a remark, which must not upset the copy's XML. */
static char *without_markup(char *text)
{
    for (char *mark = text; (mark = strpbrk(mark, "<>&"));)
        *mark = '_';
    return text;
}

static bool copy_trace(struct dp_review *review, struct dp_element *trace)
{
    const char *periodicity = dp_attribute_of(trace, "periodicity");
    double period = 0;
    if (*periodicity != '-' && !dp_parse_number(periodicity, &period, review->error))
        return DP_FAIL_WITHIN(review->error, "periodicity");
    struct dp_text copy = {.heap = review->heap};
    if (trace->text &&
        !copy_lines(review, "its text", dp_copy_text(review->heap, trace->text), period, &copy))
        return false;
    trace->text = copy.length > 0 ? without_markup(copy.bytes) : NULL;
    return trace->text || has(trace, "file", NULL) ||
           DP_FAIL(review->error, "the trace is empty; give it lines of TIME VALUE, or a file");
}

bool dp_review_profiles(struct dp_review *review, struct dp_element *element, const struct dp_element *root)
{
    struct dp_platform *platform = review->platform;
    const bool is_link = dp_element_is(element, "link");
    if (is_link && has(element, "state_file", NULL) && has(element, "sharing_policy", "SPLITDUPLEX")) {
        dp_review_doubt(
            review, element, DP_SUBJECT_LINK,
            "SimGrid cannot follow a state_file on a SPLITDUPLEX link; use two links, or a cut fault");
        dp_attribute_set(review->heap, element, "state_file", NULL);
    }
    platform->switches_hosts |= (!is_link && has(element, "state_file", NULL)) ||
                                (dp_element_is(element, "trace_connect") &&
                                 (!has(element, "kind", NULL) || has(element, "kind", "HOST_AVAIL")));
    platform->varies_latency |= has(element, "latency_file", NULL) || has(element, "kind", "LATENCY");

    for (size_t i = 0; i < DP_COUNT_OF(attributes); i++)
        if (has(element, attributes[i], NULL) && !copy_file(review, element, attributes[i], root))
            return false;
    return !dp_element_is(element, "trace") || copy_trace(review, element);
}
