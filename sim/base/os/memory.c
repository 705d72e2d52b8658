#include "base/os/memory.h"

#include "base/os/cgroup.h"
#include "base/os/files.h"
#include "base/text/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { LARGEST_TABLE = 1 << 20, WORTH_A_CHECK = 16 << 20 };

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
    const double available = 1024 * number_or(text_after(&heap, "/proc/meminfo", "MemAvailable:"), INFINITY);
    dp_heap_release(&heap);
    return fmin(available, dp_cgroup_memory_left(""));
}

/* What a limit of the shell's leaves, given what /proc/self/status says is in use. */
static double room_under(unsigned resource, const char *label)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    struct dp_heap heap;
    dp_heap_init(&heap);
    const double used = 1024 * number_or(text_after(&heap, "/proc/self/status", label), 0);
    dp_heap_release(&heap);
    return fmax(0, (double)limit.rlim_cur - used);
}

static bool check_room(double need, double room, const char *what, const char *limit, struct dp_error *error)
{
    return need <= room || DP_FAIL(error, "about %s of %s is needed, and %s leaves %s",
                                   dp_size_label(need).text, what, limit, dp_size_label(room).text);
}

bool dp_memory_check(double resident, double reserved, struct dp_error *error)
{
    const double mapped = resident + reserved;
    return check_room(mapped, room_under(RLIMIT_AS, "VmSize:"), "address space",
                      "the memory limit (ulimit -v)", error) &&
           check_room(mapped, room_under(RLIMIT_DATA, "VmData:"), "address space",
                      "the memory limit (ulimit -d)", error) &&
           (resident < WORTH_A_CHECK ||
            check_room(resident, dp_memory_available(), "memory", "this machine's memory limit", error));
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
