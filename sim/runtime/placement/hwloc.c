/* All of libdoppel-hwloc.so: reads a topology with hwloc. */
#include "runtime/placement/topology.h"

#include <ctype.h>
#include <errno.h>
#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_SYNTHETIC_PUS = 8192 };

static const hwloc_obj_type_t types[DP_OBJECT_TIER_COUNT] = {
    [DP_OBJECT_NODE] = HWLOC_OBJ_MACHINE,  [DP_OBJECT_SOCKET] = HWLOC_OBJ_PACKAGE,
    [DP_OBJECT_NUMA] = HWLOC_OBJ_NUMANODE, [DP_OBJECT_L3] = HWLOC_OBJ_L3CACHE,
    [DP_OBJECT_L2] = HWLOC_OBJ_L2CACHE,    [DP_OBJECT_L1] = HWLOC_OBJ_L1CACHE,
    [DP_OBJECT_CORE] = HWLOC_OBJ_CORE,     [DP_OBJECT_HWTHREAD] = HWLOC_OBJ_PU,
};

/* hwloc's plugins find devices, which we do not use, and take longer to load than all the rest. */
static bool start_without_plugins(hwloc_topology_t *hardware)
{
    static const char variable[] = "HWLOC_PLUGINS_PATH";
    const bool was_set = getenv(variable) != NULL;
    setenv(variable, "", false);
    const bool has_started = hwloc_topology_init(hardware) == 0;
    if (!was_set)
        unsetenv(variable);
    return has_started;
}

static bool load_native(hwloc_topology_t hardware, struct dp_error *error)
{
    /* That component would visit every processor, to add what Linux has told already. */
    hwloc_topology_set_components(hardware, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#if HWLOC_API_VERSION >= 0x00020800
    hwloc_topology_set_flags(hardware, HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
                                           HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
#endif
    cpu_set_t affinity;
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    const bool is_loaded =
        allowed && hwloc_topology_load(hardware) == 0 &&
        sched_getaffinity(0, sizeof affinity, &affinity) == 0 &&
        hwloc_cpuset_from_glibc_sched_affinity(hardware, allowed, &affinity, sizeof affinity) == 0 &&
        hwloc_topology_restrict(hardware, allowed, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) == 0;
    hwloc_bitmap_free(allowed);
    return is_loaded || DP_FAIL(error, "hwloc cannot discover this machine: %s", strerror(errno));
}

static bool load_file(hwloc_topology_t hardware, const char *path, struct dp_error *error)
{
    if (access(path, R_OK) != 0)
        return DP_FAIL(error, "cannot read the topology %s: %s", path, strerror(errno));
    return (hwloc_topology_set_xml(hardware, path) == 0 && hwloc_topology_load(hardware) == 0) ||
           DP_FAIL(error, "%s is not a topology in hwloc's XML", path);
}

/* The product of the levels' widths. hwloc would spend hours on a mistyped one. */
static double count_synthetic_pus(const char *description)
{
    double product = 1;
    int depth = 0;
    for (const char *at = description; *at; at++) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (depth == 0 && isdigit((unsigned char)*at) &&
            (at == description || at[-1] == ':' || at[-1] == ' '))
            product *= (double)strtoul(at, NULL, 0);
    }
    return product;
}

static bool load_synthetic(hwloc_topology_t hardware, const char *description, struct dp_error *error)
{
    if (count_synthetic_pus(description) > MOST_SYNTHETIC_PUS)
        return DP_FAIL(error, "the topology '%s' has more than %d hardware threads", description,
                       MOST_SYNTHETIC_PUS);
    return (hwloc_topology_set_synthetic(hardware, description) == 0 && hwloc_topology_load(hardware) == 0) ||
           DP_FAIL(error, "the topology '%s' is neither an .xml file nor of the form 'package:2 core:4 pu:2'",
                   description);
}

static struct dp_stretch pus_of(hwloc_obj_t object)
{
    const int count = hwloc_bitmap_weight(object->cpuset);
    while (hwloc_obj_type_is_memory(object->type))
        object = object->parent;
    while (object->first_child)
        object = object->first_child;
    return (struct dp_stretch){(int)object->logical_index, object->type == HWLOC_OBJ_PU ? count : 0};
}

/* Leaves out an object with no PU of its own, such as a second kind of memory. */
static struct dp_tier_objects list_objects(struct dp_heap *heap, hwloc_topology_t hardware,
                                           hwloc_obj_type_t type)
{
    struct dp_tier_objects objects = {0};
    int covered = 0;
    for (hwloc_obj_t object = NULL; (object = hwloc_get_next_obj_by_type(hardware, type, object));) {
        const struct dp_stretch pus = pus_of(object);
        if (pus.count > 0 && pus.first >= covered) {
            DP_APPEND(heap, objects.pus, objects.count, pus);
            covered = pus.first + pus.count;
        }
    }
    return objects;
}

static const struct dp_topology *reduce(struct dp_heap *heap, hwloc_topology_t hardware)
{
    struct dp_topology *topology = DP_NEW(heap, struct dp_topology);
    for (int tier = 0; tier < DP_OBJECT_TIER_COUNT; tier++)
        topology->tiers[tier] = list_objects(heap, hardware, types[tier]);
    if (topology->tiers[DP_OBJECT_CORE].count == 0)
        topology->tiers[DP_OBJECT_CORE] = topology->tiers[DP_OBJECT_HWTHREAD];
    topology->processors = DP_NEW_ARRAY(heap, int, hwloc_get_nbobjs_by_type(hardware, HWLOC_OBJ_PU));
    for (hwloc_obj_t pu = NULL; (pu = hwloc_get_next_obj_by_type(hardware, HWLOC_OBJ_PU, pu));)
        topology->processors[pu->logical_index] = (int)pu->os_index;
    return topology;
}

const struct dp_topology *dp_hwloc_read(struct dp_heap *heap, const char *description, bool wants_caches,
                                        struct dp_error *error)
{
    hwloc_topology_t hardware;
    if (!start_without_plugins(&hardware)) {
        dp_error_set(error, "cannot start hwloc: %s", strerror(errno));
        return NULL;
    }
    const bool is_native = strcmp(description, DP_NATIVE_TOPOLOGY) == 0;
    if (is_native && !wants_caches)
        hwloc_topology_set_cache_types_filter(hardware, HWLOC_TYPE_FILTER_KEEP_NONE);
    const bool is_loaded = is_native                          ? load_native(hardware, error)
                           : dp_topology_is_file(description) ? load_file(hardware, description, error)
                                                              : load_synthetic(hardware, description, error);
    const struct dp_topology *topology = is_loaded ? reduce(heap, hardware) : NULL;
    hwloc_topology_destroy(hardware);
    return topology;
}
