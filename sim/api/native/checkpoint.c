#include <doppel/checkpoint.h>

#include "checkpoint/calls.h"
#include "message/endpoint.h"

#include <limits.h>

static int status_of(bool has_succeeded)
{
    return has_succeeded ? 0 : -1;
}

int doppel_checkpoint_open(const char *config)
{
    struct dp_process *self = dp_self;
    DP_ENTER(self, __func__);
    if (self->checkpointer)
        return status_of(dp_refuse_call(self, "checkpoints are already set up"));
    dp_endpoint_join(self);
    const bool is_open = dp_checkpointer_open(dp_team_world(self), config);
    if (is_open)
        dp_checkpointer_adopt_endpoint(self->checkpointer);
    else
        dp_endpoint_leave(self);
    return status_of(is_open);
}

int doppel_checkpoint_close(void)
{
    struct dp_process *self = dp_self;
    DP_ENTER(self, __func__);
    return status_of(dp_require_open(self) && dp_checkpointer_close(self->checkpointer));
}

int doppel_checkpoint_protect(int id, void *memory, size_t size)
{
    struct dp_process *self = dp_self;
    DP_ENTER(self, __func__);
    return status_of(dp_protect(self, NULL, id, memory, size, 1));
}

int doppel_checkpoint_unprotect(int id)
{
    struct dp_process *self = dp_self;
    DP_ENTER(self, __func__);
    return status_of(dp_unprotect(self, NULL, id));
}

int doppel_checkpoint(const char *name, int version)
{
    struct dp_process *self = dp_self;
    DP_ENTER(self, __func__);
    return status_of(dp_require_version(self, name, version) &&
                     dp_checkpoint_take(self->checkpointer, name, version));
}

int doppel_checkpoint_wait(void)
{
    struct dp_process *self = dp_self;
    DP_ENTER(self, __func__);
    return status_of(dp_require_open(self) && dp_checkpoint_wait(self->checkpointer));
}

int doppel_checkpoint_due(void)
{
    struct dp_process *self = dp_self;
    DP_ENTER(self, __func__);
    bool is_due;
    return dp_require_open(self) && dp_checkpoint_is_due(self->checkpointer, &is_due) ? is_due : -1;
}

int doppel_checkpoint_latest(const char *name)
{
    struct dp_process *self = dp_self;
    DP_ENTER(self, __func__);
    int version;
    if (!dp_require_name(self, name) || !dp_restart_find(self->checkpointer, name, INT_MAX, &version))
        return -1;
    return version == DP_NO_VERSION ? DOPPEL_NO_CHECKPOINT : version;
}

int64_t doppel_checkpoint_stored_size(int id)
{
    struct dp_process *self = dp_self;
    DP_ENTER(self, __func__);
    return dp_require_open(self) ? dp_restart_region_size(self->checkpointer, id) : -1;
}

int doppel_checkpoint_restore(const char *name, int version)
{
    struct dp_process *self = dp_self;
    DP_ENTER(self, __func__);
    return status_of(dp_require_version(self, name, version) &&
                     dp_restart_take(self->checkpointer, name, version));
}
