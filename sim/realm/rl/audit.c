/* libdoppel-audit.so, for LD_AUDIT. The loader shows it every library that a rank's wrappers, interpreters
 * and children load, and it stops one that loads another MPI, which would run as a job of one rank. */
#include "realm/loader/names.h"
#include "realm/rl/control.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A wrapper may ignore our status, so the launcher is told. It may also have closed the socket, and opened
 * something else under its number. */
static bool tell_launcher(const char *library)
{
    const char *variable = getenv(DP_PMI_VARIABLE);
    const int socket = variable ? (int)strtol(variable, NULL, 10) : -1;
    int type;
    if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0 ||
        type != SOCK_SEQPACKET)
        return false;
    return dp_control_send(socket, &(struct dp_control){.kind = DP_CONTROL_FOREIGN, .text = library}, true);
}

unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* NOLINTNEXTLINE(readability-non-const-parameter,readability-inconsistent-declaration-parameter-name) */
unsigned la_objopen(struct link_map *library, Lmid_t scope, uintptr_t *cookie)
{
    (void)scope, (void)cookie;
    if (!dp_library_is_among(library->l_name, DP_OTHER_MPI_LIBRARIES))
        return 0;
    if (!tell_launcher(basename(library->l_name)))
        dp_say(DP_OTHER_MPI_FORMAT, basename(library->l_name));
    _exit(DP_EXIT_USAGE);
}
