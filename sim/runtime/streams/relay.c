#include "runtime/streams/relay.h"

#include "base/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OUTPUT, ERRORS, PIPE_CAPACITY = 1 << 16 };

bool dp_relay_open(struct dp_relay *relay, bool is_wanted, struct dp_error *error)
{
    *relay = (struct dp_relay){.pipes = {{-1, -1}, {-1, -1}}};
    struct stat files[DP_RELAYED_STREAMS] = {0};
    for (int i = 0; is_wanted && i < DP_RELAYED_STREAMS; i++) {
        if (fstat(STDOUT_FILENO + i, &files[i]) != 0 || !S_ISREG(files[i].st_mode))
            continue;
        relay->is_one_file =
            i == ERRORS && files[i].st_dev == files[OUTPUT].st_dev && files[i].st_ino == files[OUTPUT].st_ino;
        if (relay->is_one_file)
            break;
        if (pipe2(relay->pipes[i], O_CLOEXEC) != 0)
            return DP_FAIL(error, "cannot start the simulation: %s", strerror(errno));
        fcntl(relay->pipes[i][0], F_SETFL, O_NONBLOCK);
        fcntl(relay->pipes[i][0], F_SETPIPE_SZ, PIPE_CAPACITY); /* so that one read empties it */
    }
    return true;
}

void dp_relay_enter(const struct dp_relay *relay)
{
    for (int i = 0; i < DP_RELAYED_STREAMS; i++) {
        const int end = relay->pipes[relay->is_one_file ? OUTPUT : i][1];
        if (end >= 0)
            dup2(end, STDOUT_FILENO + i);
    }
}

static void copy(struct dp_relay *relay)
{
    char chunk[PIPE_CAPACITY];
    for (int i = 0; i < DP_RELAYED_STREAMS; i++) {
        const ssize_t length = relay->pipes[i][0] < 0 ? 0 : read(relay->pipes[i][0], chunk, sizeof chunk);
        if (length > 0 && !dp_write_all(STDOUT_FILENO + i, chunk, (size_t)length))
            relay->failure = errno;
    }
}

void dp_relay_until(struct dp_relay *relay, int descriptor)
{
    struct pollfd watched[] = {{.fd = descriptor, .events = POLLIN},
                               {.fd = relay->pipes[OUTPUT][0], .events = POLLIN},
                               {.fd = relay->pipes[ERRORS][0], .events = POLLIN}};
    while (poll(watched, DP_COUNT_OF(watched), -1) > 0 && !watched[0].revents)
        copy(relay);
}

bool dp_relay_close(struct dp_relay *relay, struct dp_error *error)
{
    copy(relay);
    for (int i = 0; i < DP_RELAYED_STREAMS; i++) {
        if (relay->pipes[i][0] < 0)
            continue;
        close(relay->pipes[i][0]);
        close(relay->pipes[i][1]);
    }
    return !relay->failure ||
           DP_FAIL(error, "cannot write the program's output: %s", strerror(relay->failure));
}
