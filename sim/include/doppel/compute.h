/* Work that a program declares instead of doing. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Takes as long as this rank's host needs for `flops` floating-point operations. An amount that is negative
 * or not finite ends the job. */
void doppel_compute(double flops);

#ifdef __cplusplus
}
#endif
