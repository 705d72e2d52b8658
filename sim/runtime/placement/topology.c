#include "runtime/placement/topology.h"

#include "base/os/files.h"

#include <dlfcn.h>
#include <string.h>

const struct dp_topology *dp_topology_plain(struct dp_heap *heap, int cores)
{
    struct dp_stretch *all = DP_NEW(heap, struct dp_stretch),
                      *each = DP_NEW_ARRAY(heap, struct dp_stretch, cores);
    all->count = cores;
    for (int core = 0; core < cores; core++)
        each[core] = (struct dp_stretch){core, 1};
    struct dp_topology *topology = DP_NEW(heap, struct dp_topology);
    struct dp_tier_objects *tiers = topology->tiers;
    tiers[DP_OBJECT_NODE] = tiers[DP_OBJECT_SOCKET] = tiers[DP_OBJECT_NUMA] =
        (struct dp_tier_objects){all, 1};
    tiers[DP_OBJECT_CORE] = tiers[DP_OBJECT_HWTHREAD] = (struct dp_tier_objects){each, cores};
    return topology;
}

bool dp_topology_is_file(const char *description)
{
    const char *extension = strrchr(description, '.');
    return strchr(description, '/') || (extension && strcmp(extension, ".xml") == 0);
}

const struct dp_topology *dp_topology_read(struct dp_heap *heap, const char *description, bool wants_caches,
                                           struct dp_error *error)
{
    void *library = dlopen(dp_library_path(heap, "libdoppel-hwloc.so.1"), RTLD_LAZY | RTLD_LOCAL);
    dp_topology_reader *read;
    *(void **)&read = library ? dlsym(library, "dp_hwloc_read") : NULL;
    if (read)
        return read(heap, description, wants_caches, error);
    dp_error_set(error, "cannot load hwloc: %s", dlerror());
    return NULL;
}

/* How many objects end at or before `pu`. */
static int count_below(const struct dp_tier_objects *objects, int pu)
{
    int low = 0, high = objects->count;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (objects->pus[middle].first + objects->pus[middle].count <= pu)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct dp_stretch dp_topology_overlap(const struct dp_topology *topology, enum dp_object_tier tier,
                                      struct dp_stretch pus)
{
    const struct dp_tier_objects *objects = &topology->tiers[tier];
    const int first = count_below(objects, pus.first), end = pus.first + pus.count;
    const int last = count_below(objects, end);
    return (struct dp_stretch){first,
                               last - first + (last < objects->count && objects->pus[last].first < end)};
}
