#include "realm/rl/child.h"

#include "base/files.h"
#include "base/system.h"
#include "realm/rl/control.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Output with no newline is passed on in pieces of this size, so that it cannot fill the
 * launcher's memory. */
enum { LONGEST_LINE = 16 << 20 };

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

static _Noreturn void become_rank(const struct dp_child_config *config, int pairs[PAIR_COUNT][2],
                                  pid_t launcher)
{
    const struct dp_start *start = config->start;
    const struct dp_surroundings *surroundings = start->surroundings;
    const int input = config->reads_input ? surroundings->streams[STDIN_FILENO] : -1;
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
    if (surroundings->environment)
        environ = (char **)(uintptr_t)surroundings->environment;
    setenv(DP_LAUNCH_VARIABLE, dp_format(NULL, "%d,%d,%d", start->rank, pairs[CONTROL][1], config->segment),
           true);
    sigprocmask(SIG_SETMASK, config->signal_mask, NULL);

    const bool is_placed =
        !start->processor_count || dp_bind_to_processors(start->processors, start->processor_count);
    if (is_placed && (!surroundings->directory || chdir(surroundings->directory) == 0))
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

static struct dp_relay relay_from(int source, const struct dp_start *start, int stream)
{
    fcntl(source, F_SETFL, O_NONBLOCK);
    return (struct dp_relay){.source = source,
                             .sink = start->surroundings->streams[stream],
                             .outlet = start->surroundings->outlets[stream],
                             .stream = stream,
                             .tag = start->tag};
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
    *child = (struct dp_child){.pid = pid,
                               .control = take(&pairs[CONTROL][0]),
                               .lifeline = take(&pairs[LIFELINE][1]),
                               .relays = {relay_from(take(&pairs[OUTPUT][0]), config->start, STDOUT_FILENO),
                                          relay_from(take(&pairs[ERRORS][0]), config->start, STDERR_FILENO)}};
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

static bool write_lines(const struct dp_relay *relay, size_t length)
{
    const char *lines = relay->partial_line.bytes;
    if (!relay->outlet)
        return dp_write_tagged(relay->sink, relay->tag, relay->stream, lines, length);
    if (!relay->tag)
        return dp_outlet_put(relay->outlet, lines, length);
    dp_tag_lines(&relay->outlet->backlog, relay->tag, relay->stream, lines, length);
    return dp_outlet_flush(relay->outlet);
}

/* A sink that has gone ends the source too, so that the rank meets a broken pipe as it would on its own. */
static bool pass_on(struct dp_relay *relay, size_t length)
{
    const bool passed = write_lines(relay, length);
    if (!passed && errno != EPIPE)
        dp_say("cannot write the program's output: %s", strerror(errno));
    dp_text_drop(&relay->partial_line, length);
    return passed;
}

static void close_relay(struct dp_relay *relay)
{
    if (relay->source < 0)
        return;
    if (relay->partial_line.length > 0) {
        dp_text_append(&relay->partial_line, "\n", 1);
        pass_on(relay, relay->partial_line.length);
    }
    dp_free(relay->partial_line.bytes);
    close(take(&relay->source));
}

bool dp_relay_pump(struct dp_relay *relay)
{
    if (relay->source < 0)
        return false;
    char chunk[1 << 16];
    const ssize_t length = TEMP_FAILURE_RETRY(read(relay->source, chunk, sizeof chunk));
    if (length <= 0) {
        if (length == 0 || errno != EAGAIN)
            close_relay(relay);
        return false;
    }
    dp_text_append(&relay->partial_line, chunk, (size_t)length);
    const char *newline = memrchr(chunk, '\n', (size_t)length);
    const size_t unfinished = newline ? (size_t)(chunk + length - (newline + 1)) : relay->partial_line.length;
    if (!pass_on(relay, relay->partial_line.length - (unfinished < LONGEST_LINE ? unfinished : 0)))
        close_relay(relay);
    return true;
}

void dp_child_close(struct dp_child *child)
{
    /* A pipe's worth is all that the child itself can have left; a process that escaped it could write for
     * ever. */
    enum { MOST_CHUNKS = 64 };
    for (size_t i = 0; i < DP_COUNT_OF(child->relays); i++) {
        for (int chunk = 0; chunk < MOST_CHUNKS && dp_relay_pump(&child->relays[i]); chunk++)
            continue;
        close_relay(&child->relays[i]);
    }
    if (child->control >= 0)
        close(child->control);
    close(child->lifeline);
}
