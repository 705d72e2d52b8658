/* Failover: how a channel goes from a broken path to another. docs/guide/failover.md tells the whole story.
 *
 * The end that finds its socket broken opens a new one, and sends on it a notice and then every frame that is
 * unacknowledged. Its peer moves to that socket and does the same. Each socket thus starts at or before the
 * frame that its reader expects, and sequence numbers drop what comes twice. Notices are numbered by
 * generation, so one that is late, repeated or crosses another moves nobody. */
#pragma once

#include "message/endpoint/channel.h"

/* Closes a socket of the channel that has failed. */
void dp_failover_on_error(struct dp_channel *channel, struct dp_socket *socket, const char *cause);

/* Takes a DP_FRAME_REROUTE. False if it makes no sense. */
bool dp_failover_on_notice(struct dp_channel *channel, struct dp_socket *socket, const void *frame,
                           size_t size);

/* For a channel that is recovering: connects, tells the peer and sends again, as far as it can now. */
void dp_failover_resume(struct dp_channel *channel);

/* Carries out the `break` faults that have struck the process. */
void dp_failover_take_breaks(struct dp_channels *all);

/* A peer has opened a socket on shared memory, which is broken here. Closes it. */
void dp_failover_refuse(struct dp_channel *channel, struct dp_socket *socket);
