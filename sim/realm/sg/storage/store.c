#include "realm/sg/storage/storage.h"

const struct dp_store dp_simulated_store = {0};

struct dp_storage *dp_storage_open(struct dp_world *world)
{
    (void)world;
    return NULL;
}

bool dp_storage_prepare(struct dp_storage *storage, struct dp_error *error)
{
    (void)storage, (void)error;
    return true;
}

void dp_storage_crash(struct dp_storage *storage, int host)
{
    (void)storage, (void)host;
}

void dp_storage_close(struct dp_storage *storage)
{
    (void)storage;
}
