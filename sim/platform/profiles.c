/* Profiles: files of "TIME VALUE" lines that change a host or a link during the run. Each use gets a plain
 * copy of its own, since SimGrid aborts on an absolute path and on a file that is named twice. */
#include "platform/review.h"

#include "base/files.h"
#include "base/textfile.h"
#include "base/units.h"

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
    for (const struct dp_element *config = root->children; config < root->children + root->child_count;
         config++)
        for (size_t i = 0; config->name && dp_element_is(config, "config") && i < config->child_count; i++) {
            const char *id = dp_attribute_of(&config->children[i], "id");
            const char *value = dp_attribute_of(&config->children[i], "value");
            if (id && value && strcmp(id, "path") == 0)
                dp_words_add(review->heap, &directories, value, strlen(value));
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
    bool is_stochastic; /* and so left to SimGrid */
};

static bool copy_line(struct dp_review *review, const char *line, struct cursor *cursor, struct dp_text *copy)
{
    const struct dp_words words = dp_split(review->heap, line, " \t");
    if (words.count == 0 || strchr("#%", words.items[0][0]))
        return true;
    for (size_t i = 0; i < words.count; i++)
        dp_text_print(copy, "%s%c", words.items[i], i + 1 < words.count ? ' ' : '\n');
    cursor->is_stochastic |= strcmp(words.items[0], "STOCHASTIC") == 0;
    if (cursor->is_stochastic || dp_is_among(words.items[0], "PERIODICITY LOOPAFTER"))
        return true;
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

static bool copy_lines(struct dp_review *review, const char *origin, char *rest, struct dp_text *copy)
{
    struct cursor cursor = {0};
    dp_text_append(copy, "", 0);
    for (int number = 1; rest; number++)
        if (!copy_line(review, strsep(&rest, "\n"), &cursor, copy))
            return DP_FAIL_WITHIN(review->error, "%s:%d", origin, number);
    return true;
}

static bool copy_file(struct dp_review *review, struct dp_element *element, const char *attribute,
                      const struct dp_element *root)
{
    const char *path = find(review, dp_attribute_of(element, attribute), root);
    char *lines = path ? dp_read_lines(review->heap, path, DP_LARGEST_PLATFORM, review->error) : NULL;
    struct dp_text copy = {.heap = review->heap};
    if (!lines || !copy_lines(review, path, lines, &copy))
        return false;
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
    struct dp_text copy = {.heap = review->heap};
    if (element->text && !copy_lines(review, "its text", dp_copy_text(review->heap, element->text), &copy))
        return false;
    element->text = copy.bytes;
    return true;
}
