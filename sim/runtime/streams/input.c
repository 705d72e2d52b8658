/* A file is sought back. What comes through a pipe or a socket is kept in a spool file, by a thread that
 * feeds it to the rank: a simulator could not do that itself while its rank waits for input.
 *
 * The source may be a script's own, so the thread only peeks at it, and consumes what the rank has. */
#include "runtime/streams/input.h"

#include "base/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

struct dp_input {
    int source;
    off_t start; /* of a file, or -1 */
    bool is_spooled, is_socket;

    int spool;
    off_t spooled;
    int failure; /* the errno for which the spool is not whole, or 0 */

    bool is_feeding;
    pthread_t feeder;
    int pipe[2]; /* of one page, so that it has room only when it is empty */
    int stop;
};

/* False if the feeder is to stop. */
static bool await(const struct dp_input *input, int descriptor, short event)
{
    struct pollfd watched[] = {{.fd = descriptor, .events = event}, {.fd = input->stop, .events = POLLIN}};
    return TEMP_FAILURE_RETRY(poll(watched, DP_COUNT_OF(watched), -1)) > 0 && !watched[1].revents;
}

/* Puts the bytes from `offset` on in the pipe. Returns how many, or 0 at the end. */
static ssize_t offer(const struct dp_input *input, off_t offset)
{
    char chunk[PIPE_BUF];
    ssize_t length;
    if (offset < input->spooled)
        length = pread(input->spool, chunk, sizeof chunk, offset);
    else if (!await(input, input->source, POLLIN))
        return 0;
    else if (input->is_socket)
        length = recv(input->source, chunk, sizeof chunk, MSG_PEEK | MSG_DONTWAIT);
    else
        return tee(input->source, input->pipe[1], sizeof chunk, SPLICE_F_NONBLOCK);
    return length > 0 ? write(input->pipe[1], chunk, (size_t)length) : length;
}

static void consume(struct dp_input *input, size_t length)
{
    char chunk[PIPE_BUF];
    const ssize_t taken = length > 0 ? read(input->source, chunk, length) : 0;
    if (taken <= 0)
        return;
    if (!input->failure && !dp_write_all(input->spool, chunk, (size_t)taken))
        input->failure = errno;
    input->spooled += taken;
}

static void *feed(void *argument)
{
    struct dp_input *input = argument;
    off_t offset = 0;
    for (bool goes_on = true; goes_on;) {
        const bool is_new = offset == input->spooled;
        const ssize_t length = offer(input, offset);
        if (length < 0 && errno == EAGAIN)
            continue;
        if (length <= 0)
            break;
        goes_on = await(input, input->pipe[1], POLLOUT);
        int unread = 0;
        ioctl(input->pipe[1], FIONREAD, &unread);
        if (is_new)
            consume(input, (size_t)(length - unread));
        offset += length;
    }
    close(input->pipe[1]);
    return NULL;
}

static void stop_feeding(struct dp_input *input)
{
    if (!input->is_feeding)
        return;
    eventfd_write(input->stop, 1);
    pthread_join(input->feeder, NULL);
    close(input->stop);
    close(input->pipe[0]);
    input->is_feeding = false;
}

/* Returns 0 or an errno. */
static int start_feeding(struct dp_input *input)
{
    if (pipe2(input->pipe, O_CLOEXEC) != 0)
        return errno;
    input->stop = eventfd(0, EFD_CLOEXEC);
    int cause = input->stop < 0 || fcntl(input->pipe[1], F_SETPIPE_SZ, PIPE_BUF) < 0 ? errno : 0;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    cause = cause ? cause : pthread_create(&input->feeder, NULL, feed, input);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    input->is_feeding = !cause;
    if (cause) {
        close(input->stop);
        close(input->pipe[0]);
        close(input->pipe[1]);
    }
    return cause;
}

struct dp_input *dp_input_open(int source, bool may_restart)
{
    struct dp_input *input = DP_NEW(NULL, struct dp_input);
    *input = (struct dp_input){.source = source, .start = -1};
    struct stat status;
    if (!may_restart || fstat(source, &status) != 0)
        return input;
    input->start = lseek(source, 0, SEEK_CUR);
    input->is_socket = S_ISSOCK(status.st_mode);
    input->is_spooled = input->is_socket || S_ISFIFO(status.st_mode);
    if (input->is_spooled) {
        input->source = fcntl(source, F_DUPFD_CLOEXEC, 0); /* a simulator puts the pipe in its place */
        input->spool = dp_open_nameless_file();
        input->failure = input->spool < 0 ? errno : 0;
    }
    return input;
}

bool dp_input_rewind(struct dp_input *input, int *descriptor, struct dp_error *error)
{
    *descriptor = input->source;
    if (input->start >= 0)
        lseek(input->source, input->start, SEEK_SET);
    if (!input->is_spooled)
        return true;
    stop_feeding(input);
    const int cause = input->failure && input->spooled > 0 ? input->failure : start_feeding(input);
    *descriptor = input->pipe[0];
    return !cause || DP_FAIL(error, "cannot keep standard input for a restart: %s", strerror(cause));
}

void dp_input_close(struct dp_input *input)
{
    if (input && input->is_spooled) {
        stop_feeding(input);
        close(input->source);
        close(input->spool);
    }
    dp_free(input);
}
