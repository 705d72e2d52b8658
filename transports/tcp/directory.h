/* Where ports listen on the loopback interface. The supervisor's directory keeps the kernel's port number for
 * each of ours. */
#pragma once

#include "transports/socket.h"

/* A listening socket that others can find, or -1. */
int dp_tcp_open_door(const struct dp_port *port, struct dp_error *error);
void dp_tcp_withdraw(const struct dp_port *port);

/* A connection that has not greeted yet, or -1. */
int dp_tcp_dial(struct dp_process *self, struct dp_address peer, struct dp_error *error);
