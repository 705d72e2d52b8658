/* Checkpoint configs. */
#include "checkpoint/config.h"
#include "rig.h"

static bool parse(struct dp_heap *heap, const char *path, char *text, struct dp_error *error)
{
    (void)text;
    struct dp_config config;
    return dp_config_read(&config, path, heap, error);
}
