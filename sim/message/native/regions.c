/* Memory that other tasks may copy to and from. A region's key is a token and the address of its exposure, so
 * a peer that can copy directly first reads whether it is still exposed. */
#include "message/native.h"

#include <string.h>

enum { INCARNATION_SHIFT = 48, LARGEST_PIECE = 1 << 24 };

/* Never freed, since a peer may still read it. */
struct exposure {
    uint64_t token; /* 0 once it is withdrawn */
    char *memory;
    size_t size;
    struct dp_link spare;
};

struct span {
    uint64_t token, offset, size;
};

static uint64_t incarnation_of(const struct dp_native *native)
{
    return (uint16_t)native->self->job->facts.incarnation;
}

static bool holds(uint64_t size, struct span span)
{
    return span.offset <= size && span.size <= size - span.offset;
}

struct doppel_region dp_region_expose(struct dp_native *native, void *memory, size_t size)
{
    struct exposure *exposure;
    if (dp_list_is_empty(&native->spare_exposures)) {
        exposure = DP_NEW(native->heap, struct exposure);
    } else {
        exposure = DP_CONTAINER_OF(native->spare_exposures.next, struct exposure, spare);
        dp_list_remove(&exposure->spare);
    }
    *exposure =
        (struct exposure){.token = incarnation_of(native) << INCARNATION_SHIFT | ++native->last_serial,
                          .memory = memory,
                          .size = size};
    dp_map_put(&native->exposures, exposure->token, exposure);
    return (struct doppel_region){native->task, size, {exposure->token, (uintptr_t)exposure}};
}

int dp_region_withdraw(struct dp_native *native, const struct doppel_region *region)
{
    struct exposure *exposure =
        region->task == native->task ? dp_map_remove(&native->exposures, region->key[0]) : NULL;
    if (!exposure)
        return dp_native_fail(native, DOPPEL_ERROR, "the region is not exposed by this task");
    exposure->token = 0;
    dp_list_append(&native->spare_exposures, &exposure->spare);
    return 0;
}

void dp_region_serve(struct dp_native *native, struct dp_native_message *request)
{
    struct span span;
    memcpy(&span, dp_native_message_body(request), sizeof span);
    const struct exposure *exposure = dp_map_get(&native->exposures, span.token);
    if (!exposure || !holds(exposure->size, span)) {
        dp_call_refuse(native, request, dp_local_error(native, DOPPEL_REFUSED, "the region is not exposed"));
    } else if (request->head.kind == DP_NATIVE_GET) {
        dp_call_serve(native, request, exposure->memory + span.offset, span.size);
    } else {
        memcpy(exposure->memory + span.offset, dp_native_message_body(request) + sizeof span, span.size);
        dp_call_serve(native, request, NULL, 0);
    }
}

static bool copy_directly(struct dp_native *native, bool puts, const struct doppel_region *region,
                          struct span span, void *local)
{
    struct exposure exposure;
    const int task = (int)region->task;
    return dp_endpoint_copy(native->self, task, false, &exposure, region->key[1], sizeof exposure) &&
           exposure.token == span.token && holds(exposure.size, span) &&
           dp_endpoint_copy(native->self, task, puts, local, (uintptr_t)exposure.memory + span.offset,
                            span.size);
}

static int copy_by_message(struct dp_native *native, enum dp_native_kind kind, const doppel_socket *owner,
                           struct span span, void *local)
{
    const size_t carried = kind == DP_NATIVE_PUT ? span.size : 0;
    struct dp_native_message *request = dp_native_message_new(
        native->heap, dp_socket_head(native, owner, kind), "", NULL, sizeof span + carried);
    memcpy(dp_native_message_body(request), &span, sizeof span);
    memcpy(dp_native_message_body(request) + sizeof span, local, carried);
    struct dp_native_message *answer;
    if (dp_call(native, owner->peer, request, DP_FOREVER, &answer) < 0)
        return native->error.code;
    memcpy(local, dp_native_message_body(answer), dp_native_message_body_size(answer));
    dp_native_message_free(answer);
    return 0;
}

int dp_region_copy(struct dp_native *native, enum dp_native_kind kind, const struct doppel_region *region,
                   size_t offset, void *local, size_t size)
{
    const struct span span = {region->key[0], offset, size};
    if (!span.token || span.token >> INCARNATION_SHIFT != incarnation_of(native))
        return dp_native_fail(native, DOPPEL_ERROR,
                              "the region has not been exposed since the job last started");
    if (!holds(region->size, span))
        return dp_native_fail(native, DOPPEL_ERROR, "%zu bytes from offset %zu do not fit a region of %zu",
                              size, offset, (size_t)region->size);
    const doppel_socket *owner = dp_socket_to_task(native, (int)region->task);
    int status = dp_peer_reach(native, owner->peer, DP_FOREVER);
    if (status < 0 || size == 0 || copy_directly(native, kind == DP_NATIVE_PUT, region, span, local))
        return status;
    for (size_t done = 0; status == 0 && done < size; done += LARGEST_PIECE) {
        const struct span piece = {span.token, offset + done,
                                   size - done < LARGEST_PIECE ? size - done : LARGEST_PIECE};
        status = copy_by_message(native, kind, owner, piece, (char *)local + done);
    }
    return status;
}
