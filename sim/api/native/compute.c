#include "realm/realm.h"

#include <doppel/compute.h>
#include <stdlib.h>

void doppel_compute(double flops)
{
    struct dp_process *self = dp_self;
    DP_ENTER(self, "doppel_compute");
    if (!isfinite(flops) || flops < 0)
        dp_abort(self, EXIT_FAILURE, "doppel_compute: %g is not an amount of work", flops);
    self->realm->compute(self, flops);
}
