#include <doppel/region.h>

#include "api/native/front.h"

static bool require_region(struct dp_post *post, const struct doppel_region *region, const void *memory,
                           size_t size)
{
    return dp_require_given(post, region, "region") && dp_require_given(post, memory || !size, "memory");
}

int doppel_expose(void *memory, size_t size, struct doppel_region *region)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!require_region(post, region, memory, size))
        return dp_reject(post);
    *region = dp_region_expose(post, memory, size);
    return 0;
}

int doppel_withdraw(const struct doppel_region *region)
{
    struct dp_post *post = DP_ENTER_POST();
    return dp_require_given(post, region, "region") ? dp_conclude(post, dp_region_withdraw(post, region))
                                                    : dp_reject(post);
}

int doppel_put(const struct doppel_region *to, size_t offset, const void *from, size_t size)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!require_region(post, to, from, size))
        return dp_reject(post);
    return dp_conclude(post, dp_region_copy(post, DP_LETTER_PUT, to, offset, (void *)(uintptr_t)from, size));
}

int doppel_get(const struct doppel_region *from, size_t offset, void *to, size_t size)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!require_region(post, from, to, size))
        return dp_reject(post);
    return dp_conclude(post, dp_region_copy(post, DP_LETTER_GET, from, offset, to, size));
}
