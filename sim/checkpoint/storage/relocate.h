/* Scratch files that a job with other virtual nodes, or with none, left in another directory. */
#pragma once

#include "checkpoint/protocol/group.h"
#include "checkpoint/storage/directories.h"

/* Whether any of the checkpoint group's files of `name` may lie elsewhere than in its rank's directory. */
bool dp_has_misplaced_files(const struct dp_checkpoint_dirs *dirs, const struct dp_checkpoint_group *group,
                            const char *name);

/* Renames all of `owner`'s into this node's directory. Whatever is cut short, the next call finishes. */
bool dp_relocate_files(const struct dp_checkpoint_dirs *dirs, const char *name, unsigned owner,
                       struct dp_error *error);
