/* Single copy, from one process's memory straight into another's. */
#include "transports/shm/shm.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

typedef ssize_t copy_call(pid_t process, const struct iovec *local, unsigned long local_count,
                          const struct iovec *remote, unsigned long remote_count, unsigned long flags);

void dp_shm_allow_copies(void)
{
    /* Under Yama this admits the launcher and its descendants. Without Yama it fails, and is not needed. */
    prctl(PR_SET_PTRACER, (unsigned long)getppid(), 0UL, 0UL, 0UL);
}

static enum dp_io copy(struct dp_shm_socket *socket, copy_call *call, uintptr_t local, uint64_t remote,
                       size_t size)
{
    if (socket->peer_has_left)
        return DP_IO_BROKEN;
    /* One call moves a little under 2 GiB at most. */
    for (size_t done = 0; socket->can_copy && done < size;) {
        const struct iovec here = {.iov_base = (void *)(local + done), .iov_len = size - done};
        const struct iovec there = {.iov_base = (void *)(uintptr_t)(remote + done), .iov_len = size - done};
        const ssize_t copied = call(socket->peer_process, &here, 1, &there, 1, 0);
        if (copied > 0) {
            done += (size_t)copied;
        } else if (errno == ESRCH) {
            socket->peer_has_left = true;
            dp_shm_attend(socket);
            return DP_IO_BROKEN;
        } else {
            socket->can_copy = false;
        }
    }
    return socket->can_copy ? DP_IO_DONE : DP_IO_DENIED;
}

enum dp_io dp_shm_get(struct dp_socket *base, void *local, uint64_t remote, size_t size)
{
    return copy(dp_shm_socket_of(base), process_vm_readv, (uintptr_t)local, remote, size);
}

enum dp_io dp_shm_put(struct dp_socket *base, const void *local, uint64_t remote, size_t size)
{
    return copy(dp_shm_socket_of(base), process_vm_writev, (uintptr_t)local, remote, size);
}
