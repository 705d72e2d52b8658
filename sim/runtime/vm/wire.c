#include "runtime/vm/wire.h"

#include "base/os/files.h"

#include <errno.h>
#include <stdalign.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DESCRIPTOR_BYTES (DP_VM_DESCRIPTOR_COUNT * sizeof(int))

enum { LARGEST_JOB = 64 << 20 };

bool dp_vm_send(int socket, enum dp_vm_verb verb, int number, const int *descriptors)
{
    struct dp_vm_message message = {DOPPEL_VERSION, verb, number};
    alignas(struct cmsghdr) char control[CMSG_SPACE(DESCRIPTOR_BYTES)] = {0};
    struct msghdr header = {.msg_iov = &(struct iovec){&message, sizeof message}, .msg_iovlen = 1};
    if (descriptors) {
        header.msg_control = control;
        header.msg_controllen = sizeof control;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
        *rights = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(DESCRIPTOR_BYTES), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), descriptors, DESCRIPTOR_BYTES);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL)) == sizeof message;
}

bool dp_vm_receive(int socket, struct dp_vm_message *message, int descriptors[DP_VM_DESCRIPTOR_COUNT])
{
    alignas(struct cmsghdr) char control[CMSG_SPACE(DESCRIPTOR_BYTES)];
    struct msghdr header = {.msg_iov = &(struct iovec){message, sizeof *message},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    const ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
    memset(descriptors, -1, DESCRIPTOR_BYTES);
    const struct cmsghdr *rights = length > 0 ? CMSG_FIRSTHDR(&header) : NULL;
    if (rights && rights->cmsg_type == SCM_RIGHTS)
        memcpy(descriptors, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    return length == sizeof *message && !(header.msg_flags & (MSG_TRUNC | MSG_CTRUNC));
}

bool dp_vm_request(int socket, enum dp_vm_verb verb, int number, struct dp_text job)
{
    const int file = memfd_create("doppel-job", MFD_CLOEXEC);
    const bool is_sent =
        dp_write_all(file, job.bytes, job.length) &&
        dp_vm_send(socket, verb, number, (int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, file});
    const int cause = errno;
    close(file);
    errno = cause;
    return is_sent;
}

void dp_vm_add_string(struct dp_text *job, const char *string)
{
    dp_text_append(job, string, strlen(string) + 1);
}

bool dp_vm_read_job(struct dp_heap *heap, const int descriptors[DP_VM_DESCRIPTOR_COUNT], size_t least,
                    struct dp_words *strings, struct dp_error *error)
{
    struct dp_text file = {.heap = heap};
    if (!dp_read_file(dp_format(heap, "/proc/self/fd/%d", descriptors[DP_VM_JOB]), LARGEST_JOB, &file, error))
        return false;
    *strings = (struct dp_words){0};
    for (const char *next = file.bytes; next < file.bytes + file.length; next += strlen(next) + 1)
        dp_words_add(heap, strings, next, strlen(next));
    return strings->count >= least || DP_FAIL(error, "the job's description is damaged");
}

void dp_vm_close_descriptors(const int descriptors[DP_VM_DESCRIPTOR_COUNT])
{
    for (int i = 0; i < DP_VM_DESCRIPTOR_COUNT; i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
}

socklen_t dp_vm_address(const char *uri, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "%s", uri);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

bool dp_vm_peer_is_us(int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}
