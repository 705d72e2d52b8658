#pragma once

#include "realm/realm.h"

/* The process's `describe_wait`. */
void dp_endpoint_describe_wait(const struct dp_process *self, struct dp_wait *wait_state);
