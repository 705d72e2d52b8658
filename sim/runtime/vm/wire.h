/* What a VM and its clients say to each other. The socket has an abstract name, so nothing is left behind,
 * and each end checks that the other is the same user. */
#pragma once

#include "base/text/text.h"

#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define DP_VM_SCHEME "doppel-vm://"

enum dp_vm_verb {
    DP_VM_RUN,
    DP_VM_SIGNAL, /* for the job that this connection runs */
    DP_VM_LIST,
    DP_VM_STOP,
    DP_VM_DONE, /* the VM's answer, with an exit status */
};

/* The descriptors that come with the first message. Those of the answer, if it has any, are files with what
 * the client's streams had no room for. */
enum {
    DP_VM_INPUT,
    DP_VM_OUTPUT,
    DP_VM_ERRORS,
    DP_VM_JOB, /* a file of strings that each end in NUL: the directory, the encoded options,
                * the environment */
    DP_VM_DESCRIPTOR_COUNT
};

struct dp_vm_message {
    char release[32];
    enum dp_vm_verb verb;
    int number;
};

/* `descriptors` may be null. */
bool dp_vm_send(int socket, enum dp_vm_verb verb, int number, const int *descriptors);

/* False at the end of the connection, or on anything that is not a whole message. Descriptors that did not
 * come are -1. */
bool dp_vm_receive(int socket, struct dp_vm_message *message, int descriptors[DP_VM_DESCRIPTOR_COUNT]);

/* A first message, with the caller's own streams and a job that dp_vm_add_string has built. */
bool dp_vm_request(int socket, enum dp_vm_verb verb, int number, struct dp_text job);
void dp_vm_add_string(struct dp_text *job, const char *string);

/* Fails if there are fewer than `least` strings. */
bool dp_vm_read_job(struct dp_heap *heap, const int descriptors[DP_VM_DESCRIPTOR_COUNT], size_t least,
                    struct dp_words *strings, struct dp_error *error);

void dp_vm_close_descriptors(const int descriptors[DP_VM_DESCRIPTOR_COUNT]);

/* Returns the address's length. */
socklen_t dp_vm_address(const char *uri, struct sockaddr_un *address);

bool dp_vm_peer_is_us(int socket);
