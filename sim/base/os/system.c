#include "base/os/system.h"

#include "base/list.h"
#include "base/os/cgroup.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

int dp_allowed_processor_count(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

int dp_processor_count(void)
{
    return (int)fmax(1, fmin(dp_allowed_processor_count(), dp_cgroup_processors("")));
}

void dp_list_processors(int *numbers, int room)
{
    cpu_set_t allowed;
    const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    for (size_t number = 0; room > 0 && number < CPU_SETSIZE; number++) {
        if (!is_known || CPU_ISSET(number, &allowed)) {
            *numbers++ = (int)number;
            room--;
        }
    }
}

bool dp_bind_to_processors(const int *numbers, int count)
{
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    for (int i = 0; i < count; i++)
        CPU_SET((size_t)numbers[i], &chosen);
    return sched_setaffinity(0, sizeof chosen, &chosen) == 0;
}

/* The claim is a name in the abstract socket namespace, which the kernel takes back however we end. */
bool dp_claim_processors(void)
{
    int first = 0;
    dp_list_processors(&first, 1);
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "doppel-processor-%d", first);
    const int claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (claim < 0 || bind(claim, (const struct sockaddr *)&name, sizeof name) == 0)
        return true;
    const bool is_taken = errno == EADDRINUSE;
    close(claim);
    return !is_taken;
}

void dp_signals_block(sigset_t *blocked, sigset_t *inherited)
{
    static const int wanted[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    signal(SIGCHLD, SIG_DFL); /* or exit statuses would be thrown away */
    sigemptyset(blocked);
    for (size_t i = 0; i < DP_COUNT_OF(wanted); i++) {
        struct sigaction action;
        if (sigaction(wanted[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(blocked, wanted[i]);
    }
    sigprocmask(SIG_BLOCK, blocked, inherited);
}

void dp_open_standard_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

void dp_die_with(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
}

bool dp_capture(char *const *command, struct dp_text *output)
{
    dp_text_append(output, "", 0);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child;
    const bool has_started = posix_spawnp(&child, command[0], &actions, NULL, command, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    char chunk[1024];
    for (ssize_t length; (length = read(ends[0], chunk, sizeof chunk)) > 0;)
        dp_text_append(output, chunk, (size_t)length);
    close(ends[0]);
    int status;
    return has_started && waitpid(child, &status, 0) == child && status == 0;
}

bool dp_find_symbol(void *library, const char *name, void *address, struct dp_error *error)
{
    *(void **)address = library ? dlsym(library, name) : NULL;
    return *(void **)address || DP_FAIL(error, "cannot load %s: %s", name, dlerror());
}
