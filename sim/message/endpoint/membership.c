/* A rank joins the job's endpoints, and leaves them. */
#include "message/endpoint/protocol.h"

/* Messages move meanwhile: a peer may need our answer to get this far. */
static void fence(struct dp_process *self)
{
    struct dp_control answer;
    dp_tell(self, (struct dp_control){.kind = DP_CONTROL_FENCE});
    self->endpoint->is_at_fence = true;
    while (!self->realm->take_answer(self, &answer))
        dp_progress_wait(self, DP_FOREVER);
    self->endpoint->is_at_fence = false;
}

void dp_endpoint_join(struct dp_process *self)
{
    if (self->endpoint) {
        self->endpoint->joins++;
        return;
    }
    struct dp_endpoint *endpoint = self->endpoint = DP_NEW(&self->heap, struct dp_endpoint);
    endpoint->joins = 1;
    endpoint->rendezvous.heap = &self->heap;
    dp_match_queue_init(&endpoint->posted, &self->heap, true);
    dp_match_queue_init(&endpoint->unexpected, &self->heap, false);
    dp_list_init(&endpoint->finished);
    dp_list_init(&endpoint->spare_messages);
    dp_channels_open(&endpoint->channels, self, &dp_endpoint_handlers, endpoint);
    dp_tell(self, (struct dp_control){.kind = DP_CONTROL_JOINED});
    fence(self);
}

/* What a faulty program left unfinished goes with the rank's heap. */
static void free_endpoint(struct dp_endpoint *endpoint)
{
    for (struct dp_match *match; (match = dp_match_next(&endpoint->unexpected, NULL));) {
        dp_match_remove(&endpoint->unexpected, match);
        dp_free(DP_CONTAINER_OF(match, struct dp_message, match));
    }
    DP_LIST_EACH (link, &endpoint->spare_messages)
        dp_free(DP_CONTAINER_OF(link, struct dp_message, match.link));
    dp_channels_close(&endpoint->channels);
    dp_map_clear(&endpoint->posted.index);
    dp_map_clear(&endpoint->unexpected.index);
    dp_map_clear(&endpoint->rendezvous);
    dp_free(endpoint->staging);
    dp_free(endpoint);
}

/* A rank asks for the fence once it has all that it wants, so passing it acknowledges every frame that
 * matters.
 */
void dp_endpoint_leave(struct dp_process *self)
{
    if (--self->endpoint->joins)
        return;
    fence(self);
    dp_tell(self, (struct dp_control){.kind = DP_CONTROL_LEFT});
    free_endpoint(self->endpoint);
    self->endpoint = NULL;
}
