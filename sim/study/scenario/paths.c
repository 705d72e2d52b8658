#include "study/scenario/paths.h"

#include "base/os/files.h"
#include "runtime/launch/options.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>

bool dp_option_names_file(const char *name, const char *value)
{
    struct dp_error unknown;
    const struct dp_option *option = dp_option_find(name, &unknown);
    return (option && option->value && dp_is_among(option->value, "FILE DIR")) ||
           (strcmp(name, "topology") == 0 && dp_topology_is_file(value));
}

static const char *real_path(struct dp_heap *heap, const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) ? dp_copy_text(heap, real) : dp_absolute_path(heap, NULL, path);
}

static const char *shipped_directory(struct dp_heap *heap)
{
    return real_path(heap, dp_library_path(heap, "../share/doppel"));
}

const char *dp_expand_places(struct dp_heap *heap, const struct dp_scenario *scenario, const char *text)
{
    struct dp_text expanded = {.heap = heap};
    for (const char *start; (start = strstr(text, "${"));) {
        const bool is_here = dp_has_prefix(start, DP_HERE), is_shipped = dp_has_prefix(start, DP_SHIPPED);
        const char *place = is_here      ? real_path(heap, dp_directory_of(heap, scenario->path))
                            : is_shipped ? shipped_directory(heap)
                                         : "${";
        dp_text_print(&expanded, "%.*s%s", (int)(start - text), text, place);
        text = start + strlen(is_here ? DP_HERE : is_shipped ? DP_SHIPPED : "${");
    }
    dp_text_print(&expanded, "%s", text);
    return expanded.bytes;
}

const char *dp_scenario_path(struct dp_heap *heap, const struct dp_scenario *scenario, const char *path)
{
    return dp_absolute_path(heap, dp_directory_of(heap, scenario->path), path);
}

static int is_xml(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && strcmp(suffix, ".xml") == 0;
}

struct dp_words dp_list_xml_files(struct dp_heap *heap, const char *directory)
{
    struct dp_words paths = {0};
    struct dirent **entries = NULL;
    const int count = scandir(directory, &entries, is_xml, alphasort);
    for (int i = 0; i < count; i++) {
        const char *path = dp_format(heap, "%s/%s", directory, entries[i]->d_name);
        dp_words_add(heap, &paths, path, strlen(path));
        free(entries[i]);
    }
    free(entries);
    return paths;
}

const struct dp_element *dp_shipped_job(struct dp_heap *heap, const char *name)
{
    const struct dp_words paths =
        dp_list_xml_files(heap, dp_format(heap, "%s/scenarios", shipped_directory(heap)));
    for (size_t i = 0; i < paths.count; i++) {
        struct dp_scenario shipped = {0};
        struct dp_error unreadable;
        if (dp_document_read(heap, paths.items[i], DP_LARGEST_SCENARIO, &shipped.root, &unreadable) &&
            dp_attribute_of(&shipped.root, "name") &&
            strcmp(dp_attribute_of(&shipped.root, "name"), name) == 0)
            return dp_scenario_find(&shipped, "job");
    }
    return NULL;
}

bool dp_is_system_path(const char *path)
{
    static const char *const directories[] = {
        "/bin/", "/dev/",     "/etc/",     "/lib/",       "/lib64/",    "/proc/",     "/sbin/",
        "/sys/", "/usr/bin/", "/usr/lib/", "/usr/lib64/", "/usr/sbin/", "/usr/share/"};
    for (size_t i = 0; i < DP_COUNT_OF(directories); i++)
        if (dp_has_prefix(path, directories[i]))
            return !dp_has_prefix(path, "/dev/shm/");
    return false;
}

/* Both are absolute, and `directory` is free of links. */
static const char *path_from(struct dp_heap *heap, const char *directory, const char *path)
{
    const struct dp_words from = dp_split(heap, directory, "/"), to = dp_split(heap, path, "/");
    size_t shared = 0;
    while (shared < from.count && shared < to.count && strcmp(from.items[shared], to.items[shared]) == 0)
        shared++;
    struct dp_text relative = {.heap = heap};
    dp_text_append(&relative, "", 0);
    for (size_t i = shared; i < from.count; i++)
        dp_text_print(&relative, "/..");
    for (size_t i = shared; i < to.count; i++)
        if (strcmp(to.items[i], ".") != 0)
            dp_text_print(&relative, "/%s", to.items[i]);
    return dp_format(heap, "%s%s", relative.bytes, path[strlen(path) - 1] == '/' ? "/" : "");
}

const char *dp_portable_path(struct dp_heap *heap, const char *directory, const char *path)
{
    const char *typed = dp_absolute_path(heap, NULL, path), *shipped = shipped_directory(heap);
    const char *real =
        dp_format(heap, "%s/%s", real_path(heap, dp_directory_of(heap, typed)), basename(typed));
    if (dp_has_prefix(real, shipped) && real[strlen(shipped)] == '/')
        return dp_format(heap, "%s%s", DP_SHIPPED, real + strlen(shipped));
    if (*path == '/' && dp_is_system_path(path))
        return path;
    /* A link may lead out of the project or into it, and the shorter way is the one that stays within. */
    const char *start = real_path(heap, directory);
    const char *as_typed = path_from(heap, start, typed), *direct = path_from(heap, start, real);
    return dp_format(heap, "%s%s", DP_HERE, strlen(as_typed) <= strlen(direct) ? as_typed : direct);
}
