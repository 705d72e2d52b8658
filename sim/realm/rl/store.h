/* The live realm's storage: the file system. */
#pragma once

#include "realm/store.h"

extern const struct dp_store dp_rl_store;
