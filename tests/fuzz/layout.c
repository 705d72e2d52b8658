/* The layouts of the native interface's message types. */
#include "message/native/shape.h"
#include "rig.h"

static bool parse(struct dp_heap *heap, const char *path, char *text, struct dp_error *error)
{
    (void)path;
    return dp_shape_parse(heap, text, error) != NULL;
}
