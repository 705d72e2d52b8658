/* The look at a program's ELF headers before it is run. */
#include "rig.h"
#include "runtime/launch/program.h"

static bool parse(struct dp_heap *heap, const char *path, char *text, struct dp_error *error)
{
    (void)text;
    struct dp_executable executable;
    return dp_executable_find(heap, path, &executable, error);
}
