#include "runtime/launch/fork_server.h"

#include "base/os/files.h"
#include "base/os/system.h"
#include "runtime/launch/launch.h"
#include "runtime/vm/wire.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* It says nothing of a failure: the run then starts the program itself, and meets the same one. */
static _Noreturn void become_fork_server(const struct dp_options *job, int socket)
{
    const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(nowhere, stream);
    fcntl(socket, F_SETFD, 0);
    setenv(DP_FORK_SERVER_VARIABLE, dp_format(job->heap, "%d", socket), true);
    setenv(DP_SIMULATE_VARIABLE, "", true);
    if (chdir("/") == 0)
        execvp(job->command.items[0], job->command.items);
    _exit(EXIT_FAILURE);
}

void dp_fork_server_open(struct dp_fork_server *fork_server, uint64_t identity, const struct dp_options *job,
                         void (*set_up)(const struct dp_options *job))
{
    if (fork_server->pid && fork_server->identity == identity)
        return;
    dp_fork_server_close(fork_server);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    const pid_t parent = getpid(), pid = fork();
    if (pid == 0) {
        dp_die_with(parent);
        set_up(job);
        become_fork_server(job, ends[1]);
    }
    close(ends[1]);
    if (pid > 0)
        *fork_server = (struct dp_fork_server){.pid = pid, .socket = ends[0], .identity = identity};
    else
        close(ends[0]);
}

void dp_fork_server_close(struct dp_fork_server *fork_server)
{
    if (fork_server->pid) {
        kill(fork_server->pid, SIGKILL);
        waitpid(fork_server->pid, NULL, 0);
        close(fork_server->socket);
    }
    *fork_server = (struct dp_fork_server){0};
}

static bool receive_number(const struct dp_fork_server *fork_server, int *number)
{
    struct dp_vm_message message;
    int none[DP_VM_DESCRIPTOR_COUNT];
    const bool has_come = dp_vm_receive(fork_server->socket, &message, none);
    *number = has_come ? message.number : 0;
    return has_come;
}

/* The job's strings are the directory, the command and the environment. Three numbers come back: the new
 * process, its status and its peak in KiB. */
bool dp_fork_server_run(struct dp_fork_server *fork_server, struct dp_heap *heap, struct dp_words command,
                        int *status)
{
    struct dp_text job = {.heap = heap};
    dp_vm_add_string(&job, dp_absolute_path(heap, NULL, "."));
    for (size_t i = 0; i < command.count; i++)
        dp_vm_add_string(&job, command.items[i]);
    for (char **variable = environ; *variable; variable++)
        dp_vm_add_string(&job, *variable);
    int pid, peak;
    if (!fork_server->pid || !dp_vm_request(fork_server->socket, DP_VM_RUN, (int)command.count, job) ||
        !receive_number(fork_server, &pid) || pid <= 0)
        return false;
    if (receive_number(fork_server, status) && receive_number(fork_server, &peak))
        fork_server->peak = 1024.0 * peak;
    else
        *status = SIGKILL; /* as its parent was */
    return true;
}

static struct dp_words take_over(struct dp_heap *heap, size_t word_count, const int *descriptors)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(descriptors[stream], stream);
    struct dp_words strings, command = {0};
    struct dp_error error;
    const bool is_read =
        dp_vm_read_job(heap, descriptors, word_count + 1, &strings, &error) &&
        (chdir(strings.items[0]) == 0 || DP_FAIL(&error, "cannot enter %s", strings.items[0]));
    if (!is_read) {
        dp_say("%s", error.text);
        _exit(DP_EXIT_USAGE);
    }
    dp_vm_close_descriptors(descriptors);
    for (size_t i = 1; i <= word_count; i++)
        dp_words_add(heap, &command, strings.items[i], strlen(strings.items[i]));
    environ = strings.items + 1 + word_count;
    return command;
}

struct dp_words dp_fork_server_serve(struct dp_heap *heap, int socket)
{
    struct dp_vm_message request;
    int descriptors[DP_VM_DESCRIPTOR_COUNT];
    while (dp_vm_receive(socket, &request, descriptors)) {
        const pid_t parent = getpid(), pid = fork();
        if (pid == 0) {
            dp_die_with(parent);
            close(socket);
            return take_over(heap, (size_t)request.number, descriptors);
        }
        dp_vm_close_descriptors(descriptors);
        dp_vm_send(socket, DP_VM_DONE, pid, NULL);
        int status;
        struct rusage usage;
        if (pid < 0 || wait4(pid, &status, 0, &usage) != pid)
            break;
        dp_vm_send(socket, DP_VM_DONE, status, NULL);
        dp_vm_send(socket, DP_VM_DONE, (int)usage.ru_maxrss, NULL);
    }
    _exit(EXIT_SUCCESS);
}
