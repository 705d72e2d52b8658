/* Where a simulation gets the time that a program's computation takes. */
#pragma once

enum dp_compute_mode { DP_COMPUTE_AUTO, DP_COMPUTE_DECLARED, DP_COMPUTE_MEASURED, DP_COMPUTE_REPLAYED };

/* Those that --compute takes. */
#define DP_COMPUTE_CHOICES "auto|declared|measured"
