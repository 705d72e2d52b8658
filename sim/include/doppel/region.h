/* One-sided copies. Live, within a node, they take a single copy and nothing of the owner's time. Elsewhere
 * the owner serves them from within any call that waits. */
#pragma once

#include <doppel/error.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Names exposed memory to any task that is sent it, as a member of type `region`. */
struct doppel_region {
    int64_t task;
    uint64_t size;
    uint64_t key[2]; /* the library's */
};

int doppel_expose(void *memory, size_t size, struct doppel_region *region);

/* Later copies fail. The owner sees to it that none is under way. */
int doppel_withdraw(const struct doppel_region *region);

/* Both are complete when they return. */
int doppel_put(const struct doppel_region *to, size_t offset, const void *from, size_t size);
int doppel_get(const struct doppel_region *from, size_t offset, void *to, size_t size);

#ifdef __cplusplus
}
#endif
