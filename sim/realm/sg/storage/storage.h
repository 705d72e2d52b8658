/* The simulated store, as the machine sees it. */
#pragma once

#include "realm/sg/world.h"
#include "realm/store.h"

extern const struct dp_store dp_simulated_store;

struct dp_storage *dp_storage_open(struct dp_world *world);

/* Gives disks to the hosts of the world's job. */
bool dp_storage_prepare(struct dp_storage *storage, struct dp_error *error);

void dp_storage_crash(struct dp_storage *storage, int host);
void dp_storage_close(struct dp_storage *storage);
