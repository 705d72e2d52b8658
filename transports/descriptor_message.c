#include "transports/descriptor_message.h"

#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct control {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(DP_DESCRIPTOR_MESSAGE_DESCRIPTORS * sizeof(int))];
};

bool dp_descriptor_message_send(int connection, void *bytes, size_t size,
                                const struct dp_descriptors *descriptors)
{
    struct iovec part = {.iov_base = bytes, .iov_len = size};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    struct control control = {0};
    if (descriptors->count > 0) {
        const size_t length = descriptors->count * sizeof(int);
        message.msg_control = control.bytes;
        message.msg_controllen = CMSG_SPACE(length);
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        header->cmsg_len = CMSG_LEN(length);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(header), descriptors->items, length);
    }
    return sendmsg(connection, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size;
}

ssize_t dp_descriptor_message_receive(int connection, void *bytes, size_t size,
                                      struct dp_descriptors *descriptors)
{
    struct iovec part = {.iov_base = bytes, .iov_len = size};
    struct control control;
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = control.bytes,
                             .msg_controllen = CMSG_LEN(sizeof descriptors->items)};
    const ssize_t received = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (received <= 0)
        return received;

    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        dp_descriptors_close(descriptors);
        descriptors->count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(descriptors->items, CMSG_DATA(header), descriptors->count * sizeof(int));
    }
    return received;
}

void dp_descriptors_close(struct dp_descriptors *descriptors)
{
    while (descriptors->count > 0)
        close(descriptors->items[--descriptors->count]);
}
