/* Platform files. The copy for SimGrid must itself be a platform. */
#include "platform/platform.h"
#include "rig.h"

static bool parse(struct dp_heap *heap, const char *path, char *text, struct dp_error *error)
{
    (void)text;
    struct dp_platform platform = {.heap = heap, .path = path}, again = {.heap = heap};
    const bool is_prepared = dp_platform_prepare(&platform, error);
    again.path = platform.copy;
    const bool is_stable = !is_prepared || dp_platform_prepare(&again, error);
    if (again.directory)
        dp_remove_tree(again.directory);
    if (platform.directory)
        dp_remove_tree(platform.directory);
    DP_ASSERT(is_stable);
    return is_prepared;
}
