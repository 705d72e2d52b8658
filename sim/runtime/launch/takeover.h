/* What a program's entry looks up by name in libdoppel-runtime.so, which it loads only to supervise. */
#pragma once

#include "realm/sg/simulator.h"

/* Tells a program's entry to simulate: it holds the encoded options, or if they are long the absolute path of
 * a file with them. Those of further jobs, with their commands, are under the same name with _2, _3 and so
 * on. */
#define DP_SIMULATE_VARIABLE "DOPPEL_SIMULATE"

/* It never returns to libc: the program's constructors and destructors belong to the ranks. */
typedef void dp_takeover(struct dp_program program);
dp_takeover dp_runtime_simulate;

/* PVM programs expect to spawn wherever they are started, so a bare one becomes its own launcher. */
dp_takeover dp_runtime_launch_self;
