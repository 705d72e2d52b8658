/* A standing set of live nodes that takes jobs from other processes of its owner's. */
#pragma once

#include "runtime/launch/options.h"

struct dp_vm;

/* The nodes are those that `options` would give a job. Null on failure. */
struct dp_vm *dp_vm_open(const struct dp_options *options, struct dp_error *error);

const char *dp_vm_uri(const struct dp_vm *vm);

/* Until it is asked or signalled to stop, and its jobs have ended. Frees the VM. */
void dp_vm_serve(struct dp_vm *vm);

/* For a client, `uri` may also name a file that holds the URI. Each returns an exit status, or -1 with an
 * error. */

/* Runs a job with this process's streams, directory and environment, and passes signals on to it. */
int dp_vm_submit(const char *uri, const struct dp_options *options, struct dp_error *error);

/* Prints the nodes and the jobs. */
int dp_vm_list(const char *uri, struct dp_error *error);

/* Returns once the VM has gone. */
int dp_vm_stop(const char *uri, struct dp_error *error);
