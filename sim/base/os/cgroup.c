#include "base/os/cgroup.h"

#include "base/os/files.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_TABLE = 1 << 20 };

struct group {
    struct dp_heap *heap;
    const char *directory;
    int version;
};

/* Empty if the file is absent. */
static char *contents_of(struct dp_heap *heap, const char *directory, const char *name)
{
    struct dp_text text = {.heap = heap};
    struct dp_error absent;
    const bool is_read =
        dp_read_file(dp_format(heap, "%s/%s", directory, name), LARGEST_TABLE, &text, &absent);
    return is_read ? text.bytes : dp_copy_text(heap, "");
}

/* The number after `label` in one of the group's files, or 0. No limit is written as "max" or -1. */
static double number_in(struct group group, const char *name, const char *label)
{
    const char *found = strstr(contents_of(group.heap, group.directory, name), label);
    return found ? strtod(found + strlen(label), NULL) : 0;
}

static double processors_of(struct group group)
{
    const double quota = number_in(group, group.version == 1 ? "cpu.cfs_quota_us" : "cpu.max", "");
    if (quota <= 0)
        return INFINITY;
    return quota / (group.version == 1 ? number_in(group, "cpu.cfs_period_us", "")
                                       : number_in(group, "cpu.max", " "));
}

static double memory_left_in(struct group group)
{
    const double limit = number_in(group, group.version == 1 ? "memory.limit_in_bytes" : "memory.max", "");
    return limit <= 0 ? INFINITY
                      : limit - number_in(group, "memory.stat", group.version == 1 ? "total_rss " : "anon ");
}

/* A container may see only its own group, at the top of the hierarchy. The walk upwards ends there too. */
static double least_limit(const char *root, const char *controller, double (*limit_of)(struct group group))
{
    struct dp_heap heap;
    dp_heap_init(&heap);
    double least = INFINITY;
    const struct dp_words lines = dp_split(&heap, contents_of(&heap, root, "proc/self/cgroup"), "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *path = lines.items[i]; /* NUMBER:CONTROLLERS:PATH */
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (!path || (*controllers && !dp_words_hold(dp_split(&heap, controllers, ","), controller)))
            continue;
        struct group group = {.heap = &heap, .version = *controllers ? 1 : 2};
        path = dp_format(&heap, "%s/", path);
        for (char *slash; (slash = strrchr(path, '/'));) {
            *slash = '\0';
            group.directory =
                dp_format(&heap, "%s/sys/fs/cgroup/%s%s", root, group.version == 1 ? controller : "", path);
            least = fmin(least, limit_of(group));
        }
    }
    dp_heap_release(&heap);
    return least;
}

double dp_cgroup_processors(const char *root)
{
    return least_limit(root, "cpu", processors_of);
}

double dp_cgroup_memory_left(const char *root)
{
    return least_limit(root, "memory", memory_left_in);
}
