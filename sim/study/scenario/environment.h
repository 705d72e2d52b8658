/* VELOC_SCRATCH and its like override a checkpoint config. A shell that exports them does so for real jobs,
 * so the runs of a study do not inherit them. */
#pragma once

#include "base/text/text.h"

/* "VELOC_MODE" for "mode". */
const char *dp_checkpoint_variable(struct dp_heap *heap, const char *key);

/* Those that are set, by name. */
struct dp_words dp_checkpoint_variables(struct dp_heap *heap);

void dp_unset_checkpoint_variables(struct dp_heap *heap);
