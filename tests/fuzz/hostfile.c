/* Host files. */
#include "rig.h"
#include "runtime/launch/options.h"

static bool parse(struct dp_heap *heap, const char *path, char *text, struct dp_error *error)
{
    (void)text;
    struct dp_options options = dp_options_default(heap);
    return dp_options_set(&options, dp_option_find("hostfile", error), path, error);
}
