#include "base/outlet.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

/* The descriptor is another process's too, so it must stay blocking. One that is ready takes this much at
 * once, and a piece that ends with a line is not mixed with what others write there. */
static size_t next_piece(const char *bytes, size_t length)
{
    if (length <= PIPE_BUF)
        return length;
    const char *newline = memrchr(bytes, '\n', PIPE_BUF);
    return newline ? (size_t)(newline + 1 - bytes) : PIPE_BUF;
}

bool dp_outlet_flush(struct dp_outlet *outlet)
{
    struct dp_text *backlog = &outlet->backlog;
    struct pollfd room = {.fd = outlet->descriptor, .events = POLLOUT};
    size_t done = 0;
    while (!outlet->failure && done < backlog->length && TEMP_FAILURE_RETRY(poll(&room, 1, 0)) > 0) {
        const char *rest = backlog->bytes + done;
        const ssize_t written = write(outlet->descriptor, rest, next_piece(rest, backlog->length - done));
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR && errno != EAGAIN)
            outlet->failure = errno;
    }
    dp_text_drop(backlog, outlet->failure ? backlog->length : done);
    errno = outlet->failure;
    return !outlet->failure;
}

bool dp_outlet_put(struct dp_outlet *outlet, const char *bytes, size_t length)
{
    if (length > 0)
        dp_text_append(&outlet->backlog, bytes, length);
    return dp_outlet_flush(outlet);
}

void dp_outlet_say(struct dp_outlet *outlet, const char *line)
{
    dp_text_print(&outlet->backlog, DP_SAY_PREFIX "%s\n", line);
    dp_outlet_flush(outlet);
}
