/* Whether the platform joins two hosts, and by what. */
#pragma once

#include "realm/sg/world.h"

/* From the world's heap. SimGrid may end the process instead of failing, with the same words; `prefix` goes
 * before them. */
bool dp_network_route(struct dp_world *world, int from, int to, const char *prefix, struct dp_links *route,
                      struct dp_error *error);

/* Whether frames take a route of the platform's. Within a host they cross its memory, unless the platform
 * gives it a loopback, or they shun memory and SimGrid has some route for them. */
bool dp_network_takes_route(struct dp_world *world, int one, int other, bool shuns_memory);

/* Fails unless bytes can travel both ways between two hosts. */
bool dp_network_check_route(struct dp_world *world, int one, int other, struct dp_error *error);
