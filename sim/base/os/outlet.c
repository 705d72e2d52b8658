#include "base/os/outlet.h"

#include "base/os/files.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

/* So that a line with no end cannot fill the memory, by itself or with those that it holds back. */
enum { MOST_KEPT = 16 << 20 };

static const double LONGEST_HOLD_SECONDS = 3;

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

static void put(struct dp_outlet *outlet, const char *bytes, size_t length)
{
    if (!outlet->waits) {
        dp_text_append(&outlet->backlog, bytes, length);
        dp_outlet_flush(outlet);
    } else if (!outlet->failure && !dp_write_all(outlet->descriptor, bytes, length)) {
        outlet->failure = errno;
    }
}

static void release_held(struct dp_outlet *outlet)
{
    outlet->is_mid_line = false;
    outlet->line_owner = NULL;
    outlet->hold_ends = 0;
    if (outlet->held.length > 0)
        put(outlet, outlet->held.bytes, outlet->held.length);
    dp_text_drop(&outlet->held, outlet->held.length);
}

void dp_outlet_end_line(struct dp_outlet *outlet)
{
    if (outlet->is_mid_line)
        put(outlet, "\n", 1);
    release_held(outlet);
}

static bool is_taken(const struct dp_outlet *outlet, const struct dp_writer *writer)
{
    return outlet->line_owner && outlet->line_owner != writer &&
           !(writer && outlet->line_owner == writer->sibling);
}

/* While the outlet is taken, the text must end with a newline. `writer` is null for our own. */
static void deliver(struct dp_outlet *outlet, const struct dp_writer *writer, const char *bytes,
                    size_t length)
{
    if (is_taken(outlet, writer)) {
        dp_text_append(&outlet->held, bytes, length);
        if (outlet->held.length > MOST_KEPT)
            dp_outlet_end_line(outlet);
        return;
    }
    if (!outlet->line_owner)
        dp_outlet_end_line(outlet);
    put(outlet, bytes, length);
    if (bytes[length - 1] == '\n') {
        release_held(outlet);
    } else {
        outlet->is_mid_line = true;
        outlet->line_owner = writer;
    }
}

void dp_outlet_say(struct dp_outlet *outlet, const char *line)
{
    char *whole = dp_format(NULL, DP_SAY_PREFIX "%s\n", line);
    deliver(outlet, NULL, whole, strlen(whole));
    dp_free(whole);
}

static void pass_on(struct dp_writer *writer, const char *bytes, size_t length)
{
    struct dp_outlet *outlet = writer->outlet;
    outlet->has_several_writers |= outlet->last_writer && outlet->last_writer != writer;
    outlet->last_writer = writer;
    if (!writer->prefix) {
        deliver(outlet, writer, bytes, length);
        return;
    }
    struct dp_text prefixed = {0};
    for (size_t done = 0, line; done < length; done += line) {
        const char *newline = memchr(bytes + done, '\n', length - done);
        line = newline ? (size_t)(newline + 1 - bytes) - done : length - done;
        if (done > 0 || !outlet->line_owner || is_taken(outlet, writer))
            dp_text_append(&prefixed, writer->prefix, strlen(writer->prefix));
        dp_text_append(&prefixed, bytes + done, line);
    }
    deliver(outlet, writer, prefixed.bytes, prefixed.length);
    dp_free(prefixed.bytes);
}

static void pass_on_line(struct dp_writer *writer)
{
    if (writer->line.length > 0)
        pass_on(writer, writer->line.bytes, writer->line.length);
    dp_text_drop(&writer->line, writer->line.length);
}

static void put_one(struct dp_writer *writer, const char *bytes, size_t length)
{
    const char *last_newline = memrchr(bytes, '\n', length);
    const size_t whole = last_newline ? (size_t)(last_newline + 1 - bytes) : 0;
    if (whole > 0 && writer->line.length == 0) {
        pass_on(writer, bytes, whole);
    } else if (whole > 0) {
        dp_text_append(&writer->line, bytes, whole);
        pass_on_line(writer);
    }
    if (whole < length)
        dp_text_append(&writer->line, bytes + whole, length - whole);
    if (writer->line.length > MOST_KEPT) {
        if (is_taken(writer->outlet, writer))
            dp_outlet_end_line(writer->outlet);
        pass_on_line(writer);
    }
}

bool dp_writer_put(struct dp_writer *writer, const char *bytes, size_t length)
{
    int failure = 0;
    for (; writer; writer = writer->copy) {
        put_one(writer, bytes, length);
        failure = failure ? failure : writer->outlet->failure;
    }
    if (failure)
        errno = failure;
    return !failure;
}

bool dp_writer_is_mid_line(const struct dp_writer *writer)
{
    return writer->line.length > 0 || writer->outlet->line_owner == writer;
}

void dp_writer_show(struct dp_writer *writer, double now)
{
    for (; writer; writer = writer->copy) {
        struct dp_outlet *outlet = writer->outlet;
        if (is_taken(outlet, writer) || outlet->backlog.length > 0)
            continue;
        pass_on_line(writer);
        if (outlet->held.length > 0 && outlet->hold_ends == 0)
            outlet->hold_ends = now + LONGEST_HOLD_SECONDS;
        else if (outlet->held.length > 0 && now >= outlet->hold_ends)
            dp_outlet_end_line(outlet);
    }
}

void dp_writer_close(struct dp_writer *writer)
{
    for (; writer; writer = writer->copy) {
        struct dp_outlet *outlet = writer->outlet;
        if (writer->line.length > 0 && (is_taken(outlet, writer) || writer->prefix))
            dp_text_append(&writer->line, "\n", 1);
        pass_on_line(writer);
        if (outlet->line_owner != writer)
            continue;
        outlet->line_owner = NULL;
        if (outlet->held.length > 0 || writer->prefix)
            dp_outlet_end_line(outlet);
    }
}
