/* libdoppel-audit.so, for LD_AUDIT. The loader shows it every library that a rank's wrappers, interpreters
 * and children load, and it stops one that loads another MPI, which would run as a job of one rank.
 *
 * It has no C library: a second copy in the process would confuse Valgrind, and slow every start. */
#include "base/arch/arch.h"
#include "realm/loader/names.h"
#include "realm/rl/control.h"

#include <link.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static int launcher = -1;
static bool only_lists; /* the loader runs no program, as for ldd */

/* A pattern ends at a blank, and knows only '*'. */
static bool fits(const char *name, const char *pattern)
{
    if (*pattern == '*')
        return fits(name, pattern + 1) || (*name && fits(name + 1, pattern));
    if (*pattern == ' ' || !*pattern)
        return !*name;
    return *name == *pattern && fits(name + 1, pattern + 1);
}

static bool is_other_mpi(const char *name)
{
    for (const char *list = " " DP_OTHER_MPI_LIBRARIES; *list; list++)
        if (*list == ' ' && fits(name, list + 1))
            return true;
    return false;
}

__attribute__((constructor)) static void read_environment(int argc, char **argv, char **environment)
{
    (void)argc, (void)argv;
    for (; environment && *environment; environment++) {
        only_lists |= fits(*environment, "LD_TRACE_LOADED_OBJECTS=*");
        if (!fits(*environment, DP_PMI_VARIABLE "=*"))
            continue;
        launcher = 0;
        for (const char *digit = *environment + sizeof DP_PMI_VARIABLE; *digit >= '0' && *digit <= '9';
             digit++)
            launcher = 10 * launcher + *digit - '0';
    }
}

static struct iovec piece(const char *text)
{
    struct iovec whole = {(void *)(uintptr_t)text, 0};
    while (text[whole.iov_len])
        whole.iov_len++;
    return whole;
}

static bool write_around(int descriptor, const char *before, const char *name, const char *after)
{
    const struct iovec pieces[] = {piece(before), piece(name), piece(after)};
    return dp_system_call(SYS_writev, descriptor, (long)pieces, DP_COUNT_OF(pieces), 0, 0) > 0;
}

/* A wrapper may ignore our status, so the launcher is told. It may also have closed the socket, and opened
 * something else under its number. */
static bool tell_launcher(const char *name)
{
    int type = 0;
    socklen_t size = sizeof type;
    dp_system_call(SYS_getsockopt, launcher, SOL_SOCKET, SO_TYPE, (long)&type, (long)&size);
    return type == SOCK_SEQPACKET && write_around(launcher, DP_LOADED_GREETING, name, "");
}

unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* NOLINTNEXTLINE(readability-non-const-parameter,readability-inconsistent-declaration-parameter-name) */
unsigned la_objopen(struct link_map *library, Lmid_t scope, uintptr_t *cookie)
{
    (void)scope, (void)cookie;
    const char *name = library->l_name;
    for (const char *letter = name; *letter; letter++)
        name = *letter == '/' ? letter + 1 : name;
    if (only_lists || !is_other_mpi(name))
        return 0;
    if (!tell_launcher(name))
        write_around(STDERR_FILENO, DP_SAY_PREFIX DP_BEFORE_OTHER_MPI, name, DP_AFTER_OTHER_MPI "\n");
    return (unsigned)dp_system_call(SYS_exit_group, DP_EXIT_USAGE, 0, 0, 0, 0);
}
