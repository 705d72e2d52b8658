/* Failure logs. */
#include "runtime/faults/failure_log.h"
#include "rig.h"

static bool parse(struct dp_heap *heap, const char *path, char *text, struct dp_error *error)
{
    (void)text;
    struct dp_failure_log log;
    if (!dp_failure_log_read(heap, path, &log, error))
        return false;
    for (size_t i = 0; i < log.count; i++)
        DP_ASSERT(log.failures[i].time >= (i ? log.failures[i - 1].time : 0));
    return true;
}
