#include "base/memory.h"

#include "base/files.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_TABLE = 1 << 16 };

/* What follows `label` in one of the kernel's files, or "". */
static char *text_after(struct dp_heap *heap, const char *path, const char *label)
{
    struct dp_text text = {.heap = heap};
    struct dp_error absent;
    char *found = dp_read_file(path, LARGEST_TABLE, &text, &absent) ? strstr(text.bytes, label) : NULL;
    return found ? found + strlen(label) : dp_copy_text(heap, "");
}

static double number_or(const char *text, double fallback)
{
    char *end;
    const double number = strtod(text, &end);
    return end > text ? number : fallback;
}

double dp_memory_available(void)
{
    struct dp_heap heap;
    dp_heap_init(&heap);
    double available = 1024 * number_or(text_after(&heap, "/proc/meminfo", "MemAvailable:"), INFINITY);
    char *own = text_after(&heap, "/proc/self/cgroup", "0::");
    char *group = dp_format(&heap, "%.*s/", (int)strcspn(own, "\n"), own);
    for (char *slash; (slash = strrchr(group, '/'));) {
        *slash = '\0';
        const char *limit = text_after(&heap, dp_format(&heap, "/sys/fs/cgroup%s/memory.max", group), "");
        const char *used =
            text_after(&heap, dp_format(&heap, "/sys/fs/cgroup%s/memory.stat", group), "anon ");
        available = fmin(available, number_or(limit, INFINITY) - number_or(used, 0));
    }
    dp_heap_release(&heap);
    return available;
}

bool dp_memory_fits_another(const struct dp_memory_use *use)
{
    if (use->busy == 0 || isinf(use->at_start))
        return true;
    const double each_now = (use->at_start - use->now) / use->busy;
    if (use->largest_run == 0)
        return use->seconds >= use->busy && 2 * each_now * (use->busy + 1) <= use->at_start;
    return fmax(use->largest_run, each_now) * (use->busy + 1) <= use->at_start;
}
