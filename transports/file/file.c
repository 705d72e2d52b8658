#include "transports/file/file.h"

#include "base/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 16 * 1024 };

struct dp_record_file {
    int descriptor;
    struct dp_text output;
    size_t written; /* of the output */
    struct dp_record_decoder decoder;
    bool is_exhausted;
};

static enum dp_record_outcome judge_errno(struct dp_error *error)
{
    dp_error_set(error, "%s", strerror(errno));
    return errno == EAGAIN || errno == EINTR ? DP_RECORD_NOT_YET : DP_RECORD_FAILED;
}

enum dp_record_outcome dp_record_file_open(struct dp_heap *heap, const char *path, bool writes,
                                           struct dp_record_file **file, struct dp_error *error)
{
    const int start = dp_descriptor_named(path) >= 0 ? O_APPEND : O_TRUNC; /* /dev/stdout may be a log */
    const int access = writes ? O_WRONLY | O_CREAT | start : O_RDONLY;
    const int descriptor = open(path, access | O_NONBLOCK | O_CLOEXEC, 0666);
    struct stat status;
    if (descriptor < 0 && errno == ENXIO && stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return DP_RECORD_NOT_YET;
    if (descriptor < 0)
        return judge_errno(error);
    *file = DP_NEW(heap, struct dp_record_file);
    **file =
        (struct dp_record_file){.descriptor = descriptor, .output.heap = heap, .decoder.input.heap = heap};
    if (writes)
        dp_records_begin(&(*file)->output);
    return DP_RECORD_DONE;
}

void dp_record_file_append(struct dp_record_file *file, const void *bytes, size_t size)
{
    dp_records_append(&file->output, (struct dp_record){bytes, size});
}

/* A pipe without a reader is an error, and raises no SIGPIPE. */
static ssize_t write_quietly(int descriptor, const void *bytes, size_t size)
{
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    const ssize_t written = write(descriptor, bytes, size);
    const int cause = errno;
    if (written < (ssize_t)size)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return written;
}

enum dp_record_outcome dp_record_file_flush(struct dp_record_file *file, struct dp_error *error)
{
    struct dp_text *output = &file->output;
    while (file->written < output->length) {
        const ssize_t written =
            write_quietly(file->descriptor, output->bytes + file->written, output->length - file->written);
        if (written < 0)
            return judge_errno(error);
        file->written += (size_t)written;
    }
    file->written = output->length = 0;
    return DP_RECORD_DONE;
}

enum dp_record_outcome dp_record_file_read(struct dp_record_file *file, struct dp_record *record,
                                           struct dp_error *error)
{
    enum dp_record_outcome outcome;
    while ((outcome = dp_records_next(&file->decoder, file->is_exhausted, record, error)) ==
           DP_RECORD_NOT_YET) {
        /* To read, unlike poll, a pipe that has had no writer yet looks like one that has ended. */
        if (poll(&(struct pollfd){.fd = file->descriptor, .events = POLLIN}, 1, 0) <= 0)
            return DP_RECORD_NOT_YET;
        char bytes[READ_SIZE];
        const ssize_t size = read(file->descriptor, bytes, sizeof bytes);
        if (size < 0)
            return judge_errno(error);
        file->is_exhausted = size == 0;
        dp_records_feed(&file->decoder, bytes, (size_t)size);
    }
    return outcome;
}

bool dp_record_file_close(struct dp_record_file *file, struct dp_error *error)
{
    const bool is_closed = close(file->descriptor) == 0 || DP_FAIL(error, "%s", strerror(errno));
    dp_free(file->output.bytes);
    dp_free(file->decoder.input.bytes);
    dp_free(file);
    return is_closed;
}
