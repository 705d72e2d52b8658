/* A few bytes on a kernel socket, with the descriptors that a unix socket can carry beside them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum { DP_DESCRIPTOR_MESSAGE_DESCRIPTORS = 3 };

struct dp_descriptors {
    size_t count;
    int items[DP_DESCRIPTOR_MESSAGE_DESCRIPTORS];
};

/* Sends all of it without blocking or raising SIGPIPE. On failure errno says why. */
bool dp_descriptor_message_send(int connection, void *bytes, size_t size,
                                const struct dp_descriptors *descriptors);

/* As recv, never blocking. Descriptors that come replace those in `descriptors`, which are closed. Fewer come
 * than were sent if the process has too many open. */
ssize_t dp_descriptor_message_receive(int connection, void *bytes, size_t size,
                                      struct dp_descriptors *descriptors);

void dp_descriptors_close(struct dp_descriptors *descriptors);
