/* What <veloc.hpp> needs of the library beyond VeloC's C interface. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How an object becomes a region's bytes and back. Each returns whether it succeeded, and makes no call of
 * VeloC's that checkpoints or restarts. */
struct doppel_serializer {
    bool (*save)(void *object, void (*emit)(void *sink, const void *bytes, size_t size), void *sink);
    bool (*load)(void *object, const void *bytes, size_t size);
};

/* As VELOC_Region_protect, or for a null `name` as VELOC_Mem_protect. Both pointers are kept. */
int doppel_veloc_protect_object(int id, void *object, const struct doppel_serializer *serializer,
                                const char *name);

/* As VELOC_Recover_size, for a region of any size. */
size_t doppel_veloc_recover_size(int id);

#ifdef __cplusplus
}
#endif
