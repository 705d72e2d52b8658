/* The checks that public checkpoint calls make of their arguments. A failure is told under the
 * call's name. */
#pragma once

#include "checkpoint/protocol/checkpointer.h"

/* Always false. */
bool dp_refuse_call(const struct dp_process *self, const char *format, ...) DP_PRINTF(2);

bool dp_require_open(const struct dp_process *self);

/* These also require that checkpoints are open. */
bool dp_require_name(const struct dp_process *self, const char *name);
bool dp_require_version(const struct dp_process *self, const char *name, int version);

/* `name` is as for dp_checkpointer_regions. */
bool dp_protect(struct dp_process *self, const char *name, int id, void *memory, size_t count,
                size_t item_size);
bool dp_protect_object(struct dp_process *self, const char *name, int id, void *object,
                       const struct doppel_serializer *serializer);
bool dp_unprotect(struct dp_process *self, const char *name, int id);
