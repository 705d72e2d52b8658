#include "base/system.h"

#include "base/list.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

int dp_processor_count(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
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
