#include "realm/rl/child.h"

#include "base/os/files.h"
#include "base/os/system.h"
#include "realm/rl/control.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The pairs of descriptors between launcher and child. The launcher keeps end 0, except of the lifeline. */
enum { CONTROL, OUTPUT, ERRORS, LIFELINE, EXEC_FAILURE, PAIR_COUNT };

static void keep_across_exec(int descriptor)
{
    fcntl(descriptor, F_SETFD, 0);
}

/* A pipe can signal its reader's process group when the writer goes, and the signal can be SIGKILL. Unlike
 * the parent-death signal, that reaches a rank behind a wrapper script, and the rank's own children. */
static void hold_lifeline(int lifeline, pid_t launcher)
{
    fcntl(lifeline, F_SETOWN, getpgrp() == getpid() ? -getpid() : getpid());
    fcntl(lifeline, F_SETSIG, SIGKILL);
    fcntl(lifeline, F_SETFL, O_ASYNC);
    keep_across_exec(lifeline);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != launcher)
        raise(SIGKILL);
}

/* MPICH and its relatives greet their launcher on PMI_FD, even where they are linked statically. They would
 * otherwise each make a job of one rank. */
static void set_environment(const struct dp_child_config *config, int control)
{
    const struct dp_start *start = config->start;
    char *const *inherited = start->surroundings->environment;
    environ = dp_environment_change(NULL, inherited ? inherited : environ, start->variables);
    setenv(DP_LAUNCH_VARIABLE, dp_format(NULL, "%d,%d,%d", start->rank, control, config->segment), true);
    if (config->has_peers)
        setenv(DP_PMI_VARIABLE, dp_format(NULL, "%d", control), true);
}

static bool enter(const char *directory)
{
    return !directory || chdir(directory) == 0;
}

static _Noreturn void become_rank(const struct dp_child_config *config, int pairs[PAIR_COUNT][2],
                                  pid_t launcher)
{
    const struct dp_start *start = config->start;
    const int input = start->input;
    if (input != STDIN_FILENO)
        dup2(input >= 0 ? input : open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(pairs[OUTPUT][1], STDOUT_FILENO);
    dup2(pairs[ERRORS][1], STDERR_FILENO);

    /* Only the terminal's own process group may read it. */
    if (tcgetpgrp(STDIN_FILENO) != getpgrp())
        setpgid(0, 0);
    hold_lifeline(pairs[LIFELINE][0], launcher);
    keep_across_exec(pairs[CONTROL][1]);
    keep_across_exec(config->segment);
    set_environment(config, pairs[CONTROL][1]);
    sigprocmask(SIG_SETMASK, config->signal_mask, NULL);

    const bool is_placed =
        !start->processor_count || dp_bind_to_processors(start->processors, start->processor_count);
    if (is_placed && enter(start->surroundings->directory) && enter(start->directory))
        execv(start->path, start->argv);
    const int cause = errno;
    dp_write_all(pairs[EXEC_FAILURE][1], &cause, sizeof cause);
    _exit(DP_EXIT_USAGE);
}

static int take(int *descriptor)
{
    const int taken = *descriptor;
    *descriptor = -1;
    return taken;
}

static struct dp_child_stream stream_from(int source, const struct dp_start *start, int stream)
{
    fcntl(source, F_SETFL, O_NONBLOCK);
    return (struct dp_child_stream){.source = source, .writer = start->writers[stream]};
}

/* Returns 0 or the cause of failure. */
static int spawn(struct dp_child *child, const struct dp_child_config *config, int pairs[PAIR_COUNT][2])
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pairs[CONTROL]) != 0)
        return errno;
    for (int pair = OUTPUT; pair < PAIR_COUNT; pair++)
        if (pipe2(pairs[pair], O_CLOEXEC) != 0)
            return errno;
    const pid_t launcher = getpid(), pid = fork();
    if (pid < 0)
        return errno;
    if (pid == 0)
        become_rank(config, pairs, launcher);

    close(take(&pairs[EXEC_FAILURE][1]));
    int cause;
    if (TEMP_FAILURE_RETRY(read(pairs[EXEC_FAILURE][0], &cause, sizeof cause)) == sizeof cause) {
        waitpid(pid, NULL, 0);
        return cause;
    }
    *child =
        (struct dp_child){.pid = pid,
                          .control = take(&pairs[CONTROL][0]),
                          .lifeline = take(&pairs[LIFELINE][1]),
                          .streams = {stream_from(take(&pairs[OUTPUT][0]), config->start, STDOUT_FILENO),
                                      stream_from(take(&pairs[ERRORS][0]), config->start, STDERR_FILENO)}};
    return 0;
}

bool dp_child_start(struct dp_child *child, const struct dp_child_config *config, struct dp_error *error)
{
    int pairs[PAIR_COUNT][2];
    memset(pairs, -1, sizeof pairs);
    const int cause = spawn(child, config, pairs);
    for (int pair = 0; pair < PAIR_COUNT; pair++)
        for (int end = 0; end < 2; end++)
            if (pairs[pair][end] >= 0)
                close(pairs[pair][end]);
    return !cause || DP_FAIL(error, "cannot start %s as rank %d: %s", config->start->path,
                             config->start->rank, strerror(cause));
}

void dp_child_signal(const struct dp_child *child, int signal)
{
    const bool leads_its_group = getpgid(child->pid) == child->pid;
    kill(leads_its_group ? -child->pid : child->pid, signal);
}

static void close_stream(struct dp_child_stream *stream)
{
    if (stream->source >= 0)
        close(take(&stream->source));
}

bool dp_child_stream_pump(struct dp_child_stream *stream)
{
    if (stream->source < 0)
        return false;
    char chunk[1 << 16];
    const ssize_t length = TEMP_FAILURE_RETRY(read(stream->source, chunk, sizeof chunk));
    if (length <= 0) {
        if (length == 0 || errno != EAGAIN)
            close_stream(stream);
        return false;
    }
    stream->has_ended_line |= memchr(chunk, '\n', (size_t)length) != NULL;
    /* An output queue that has failed closes the source too, so that the rank meets a broken pipe. */
    if (!dp_writer_put(stream->writer, chunk, (size_t)length))
        close_stream(stream);
    return true;
}

void dp_child_close(struct dp_child *child)
{
    /* A pipe's worth is all that the child itself can have left; a process that escaped it could write for
     * ever. */
    enum { MOST_CHUNKS = 64 };
    for (size_t i = 0; i < DP_COUNT_OF(child->streams); i++) {
        for (int chunk = 0; chunk < MOST_CHUNKS && dp_child_stream_pump(&child->streams[i]); chunk++)
            continue;
        close_stream(&child->streams[i]);
    }
    if (child->control >= 0)
        close(child->control);
    close(child->lifeline);
}
