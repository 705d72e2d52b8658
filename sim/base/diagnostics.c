/* Reading the log that error.c writes. */
#include "base/diagnostics.h"

#include "base/os/files.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

struct dp_diagnostics dp_diagnostics_collect(struct dp_heap *heap, const char *path)
{
    struct dp_diagnostics said = {.cause = "it said nothing"};
    struct dp_text log = {.heap = heap};
    struct dp_error no_log;
    dp_read_file(path, INT_MAX, &log, &no_log);
    unlink(path);
    for (size_t start = 0; start < log.length; start += strlen(log.bytes + start) + 1) {
        const char kind = log.bytes[start], *line = log.bytes + start + 1;
        if (kind == DP_DIAGNOSTIC_ERROR)
            said.cause = said.error = line;
        else if (kind == DP_DIAGNOSTIC_VERDICT)
            said.cause = line;
        else if (kind == DP_DIAGNOSTIC_WARNING)
            dp_words_add(heap, &said.warnings, line, strlen(line));
    }
    return said;
}
