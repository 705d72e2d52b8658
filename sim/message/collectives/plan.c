#include "message/collectives/plan.h"

#include <limits.h>
#include <stdalign.h>
#include <stdlib.h>

enum { ALIGNMENT = alignof(max_align_t), CHUNK_SIZE = 4096, PADDING_LIMIT = 1 << 20 };

enum step_kind { STEP_SEND, STEP_RECEIVE, STEP_LOCAL };

struct step {
    struct step *next;
    enum step_kind kind;
    bool waits; /* for every transfer before it */
    int number; /* the peer, or the argument of `work` */
    struct dp_buffer buffer;
};

struct local_step {
    struct step step;
    dp_local_work *work;
    struct dp_buffer from;
};

/* A send or a receive under way. */
struct transfer {
    struct dp_request request;
    struct dp_collective *plan;
    struct transfer *next_idle;
    size_t expected_size; /* of a receive; 0 for a send */
};

struct chunk {
    struct chunk *next;
    alignas(ALIGNMENT) unsigned char memory[];
};

struct dp_collective {
    struct dp_request request;
    struct dp_comm *communicator;
    struct dp_operator op;
    int tag;

    struct step *first, **end;
    bool next_waits, relays;

    const struct step *current;
    struct transfer *idle;
    int transfers_under_way;
    bool is_advancing, is_spoilt;

    /* Steps, transfers and scratch are cut from `room`, and then from chunks. */
    unsigned char *spare;
    size_t spare_size;
    struct chunk *chunks;
    alignas(ALIGNMENT) unsigned char room[];
};

static size_t aligned(size_t size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static void *allocate(const struct dp_comm *communicator, size_t header_size, size_t size)
{
    struct dp_process *self = communicator->process;
    void *memory = size <= PTRDIFF_MAX ? dp_try_alloc(&self->heap, header_size + size) : NULL;
    if (!memory)
        dp_abort(self, EXIT_FAILURE, "out of memory: a collective in %s needs %zu bytes of working space",
                 self->call ? self->call : "Doppel", size);
    return memory;
}

static void *add_chunk(struct dp_collective *plan, size_t size)
{
    struct chunk *chunk = allocate(plan->communicator, sizeof *chunk, size);
    chunk->next = plan->chunks;
    plan->chunks = chunk;
    return chunk->memory;
}

static size_t saturating_product(size_t count, size_t size)
{
    size_t product;
    return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

void *dp_plan_memory(struct dp_collective *plan, size_t count, size_t item_size)
{
    const size_t size = saturating_product(count, item_size);
    if (size > plan->spare_size) {
        if (size > CHUNK_SIZE / 4)
            return add_chunk(plan, size);
        plan->spare = add_chunk(plan, CHUNK_SIZE);
        plan->spare_size = CHUNK_SIZE;
    }
    void *memory = plan->spare;
    plan->spare += aligned(size);
    plan->spare_size -= aligned(size);
    return memory;
}

struct dp_buffer dp_plan_packed(struct dp_collective *plan, int count, size_t size)
{
    return dp_bytes(dp_plan_memory(plan, (size_t)count, size), (size_t)count * size);
}

struct dp_buffer dp_plan_buffer_like(struct dp_collective *plan, struct dp_buffer model)
{
    const struct dp_type *type = model.type;
    if (dp_buffer_size(model) == 0)
        return model;

    /* An operator may assign whole structures, so the padding after the last one must be there too. */
    const size_t stride = (size_t)labs(type->extent);
    const size_t padding = stride < PADDING_LIMIT ? stride : PADDING_LIMIT;
    const size_t strides = saturating_product(model.count - 1, stride);
    size_t size;
    if (__builtin_add_overflow(strides, (size_t)type->true_extent + padding + ALIGNMENT, &size))
        size = SIZE_MAX;
    const uintptr_t first_item = (uintptr_t)dp_plan_memory(plan, 1, size) + (type->extent < 0 ? strides : 0);
    return dp_items((void *)aligned(first_item - (uintptr_t)type->true_lower_bound), model.count, type);
}

/* Enough that a logarithmic algorithm on a few items makes no second allocation. */
static size_t room_for(const struct dp_comm *communicator)
{
    const size_t round = 2 * aligned(sizeof(struct step)) + aligned(sizeof(struct local_step));
    size_t room = 2 * aligned(sizeof(struct transfer)) + 2 * round;
    for (int reach = communicator->size; reach > 1; reach /= 2)
        room += round;
    return room;
}

/* Each kind is counted apart. So members that call different collectives never take each other's data, and a
 * call that only the root refused does not put the communicator out of step for the other kinds. */
static int next_tag(struct dp_comm *communicator, enum dp_collective_kind kind)
{
    const uint32_t turn = communicator->collectives[kind]++ % (INT_MAX / DP_COLLECTIVE_KINDS);
    return (int)(turn * DP_COLLECTIVE_KINDS + kind);
}

struct dp_collective *dp_plan_new(struct dp_comm *communicator, enum dp_collective_kind kind)
{
    const size_t room = room_for(communicator);
    struct dp_collective *plan = allocate(communicator, sizeof *plan, room);
    *plan = (struct dp_collective){
        .communicator = communicator,
        .tag = next_tag(communicator, kind),
        .end = &plan->first,
        .relays = true,
        .spare = plan->room,
        .spare_size = room,
    };
    dp_comm_retain(communicator);
    return plan;
}

const struct dp_comm *dp_plan_comm(const struct dp_collective *plan)
{
    return plan->communicator;
}

const struct dp_params *dp_plan_params(const struct dp_collective *plan)
{
    return &plan->communicator->process->job->facts.params;
}

void dp_plan_relays_nothing(struct dp_collective *plan)
{
    plan->relays = false;
}

static void *add_step(struct dp_collective *plan, enum step_kind kind, int number, struct dp_buffer buffer)
{
    const bool is_local = kind == STEP_LOCAL;
    struct step *step = dp_plan_memory(plan, 1, is_local ? sizeof(struct local_step) : sizeof *step);
    *step = (struct step){
        .kind = kind, .waits = is_local || plan->next_waits, .number = number, .buffer = buffer};
    dp_type_retain(buffer.type);
    *plan->end = step;
    plan->end = &step->next;
    plan->next_waits = false;
    return step;
}

void dp_plan_send(struct dp_collective *plan, int to, struct dp_buffer buffer)
{
    add_step(plan, STEP_SEND, to, buffer);
}

void dp_plan_receive(struct dp_collective *plan, int from, struct dp_buffer buffer)
{
    add_step(plan, STEP_RECEIVE, from, buffer);
}

void dp_plan_wait(struct dp_collective *plan)
{
    plan->next_waits = true;
}

void dp_plan_exchange(struct dp_collective *plan, int to, struct dp_buffer outgoing, int from,
                      struct dp_buffer incoming)
{
    dp_plan_receive(plan, from, incoming);
    dp_plan_send(plan, to, outgoing);
    dp_plan_wait(plan);
}

void dp_plan_work(struct dp_collective *plan, dp_local_work *work, struct dp_buffer to, struct dp_buffer from,
                  int number)
{
    struct local_step *local = add_step(plan, STEP_LOCAL, number, to);
    local->work = work;
    local->from = from;
    dp_type_retain(from.type);
}

static void copy(const struct dp_collective *plan, struct dp_buffer to, struct dp_buffer from, int number)
{
    (void)plan, (void)number;
    dp_buffer_copy(to, from);
}

void dp_plan_copy(struct dp_collective *plan, struct dp_buffer to, struct dp_buffer from)
{
    if (dp_is_in_place(from))
        return;
    if (dp_buffer_size(from) > dp_buffer_size(to))
        plan->request.receipt.is_truncated = true;
    if (dp_buffer_size(from) > 0 && (to.base != from.base || to.type != from.type))
        dp_plan_work(plan, copy, to, from, 0);
}

static void combine(const struct dp_collective *plan, struct dp_buffer right, struct dp_buffer left,
                    int number)
{
    (void)number;
    if (!plan->is_spoilt)
        plan->op.apply(&plan->op, left.base, right.base, right.count, right.type);
}

void dp_plan_combine(struct dp_collective *plan, const struct dp_operator *op, struct dp_buffer left,
                     struct dp_buffer right)
{
    plan->op = *op;
    if (dp_buffer_size(right) > 0)
        dp_plan_work(plan, combine, right, left, 0);
    else
        dp_plan_wait(plan);
}

static void advance(struct dp_collective *plan);

static void on_transfer_done(struct dp_request *request)
{
    struct transfer *transfer = DP_CONTAINER_OF(request, struct transfer, request);
    struct dp_collective *plan = transfer->plan;
    if (request->receipt.is_truncated || (plan->relays && request->receipt.size < transfer->expected_size)) {
        plan->request.receipt.is_truncated = true;
        plan->is_spoilt = plan->relays;
    }
    transfer->next_idle = plan->idle;
    plan->idle = transfer;
    plan->transfers_under_way--;
    advance(plan);
}

static void start_transfer(struct dp_collective *plan, const struct step *step)
{
    struct transfer *transfer = plan->idle;
    if (transfer)
        plan->idle = transfer->next_idle;
    else
        transfer = dp_plan_memory(plan, 1, sizeof *transfer);
    *transfer = (struct transfer){.request.on_done = on_transfer_done, .plan = plan};
    plan->transfers_under_way++;

    const struct dp_envelope envelope = {.communicator = plan->communicator,
                                         .lane = DP_LANE_COLLECTIVE,
                                         .peer = step->number,
                                         .tag = plan->tag};
    if (step->kind == STEP_RECEIVE) {
        transfer->expected_size = dp_buffer_size(step->buffer);
        dp_receive_start(&transfer->request, envelope, step->buffer);
    } else {
        /* An empty message in place of damaged data is what spoils the receiver's plan in turn. */
        const struct dp_buffer buffer = plan->is_spoilt ? dp_bytes(NULL, 0) : step->buffer;
        dp_send_start(&transfer->request, envelope, buffer, DP_SEND_STANDARD);
    }
}

static const struct local_step *as_local(const struct step *step)
{
    return step->kind == STEP_LOCAL ? (const struct local_step *)step : NULL;
}

static void do_work(const struct dp_collective *plan, const struct local_step *local)
{
    struct dp_process *self = plan->communicator->process;
    local->work(plan, local->step.buffer, local->from, local->step.number);
    self->realm->note_cpu_cost(self, DP_CPU_COST_COPY, dp_buffer_size(local->step.buffer));
}

static bool may_run(const struct dp_collective *plan, const struct step *step)
{
    return plan->transfers_under_way < (step->waits ? 1 : dp_plan_params(plan)->coll_window);
}

static void advance(struct dp_collective *plan)
{
    /* A transfer that is done as soon as it starts comes back here. The loop below carries on for it. */
    if (plan->is_advancing)
        return;
    plan->is_advancing = true;
    for (; plan->current && may_run(plan, plan->current); plan->current = plan->current->next) {
        const struct local_step *local = as_local(plan->current);
        if (local)
            do_work(plan, local);
        else
            start_transfer(plan, plan->current);
    }
    plan->is_advancing = false;

    if (!plan->current && plan->transfers_under_way == 0) {
        plan->request.is_done = true;
        if (plan->request.on_done)
            plan->request.on_done(&plan->request);
    }
}

struct dp_collective *dp_plan_start(struct dp_collective *plan)
{
    struct dp_process *self = plan->communicator->process;
    self->realm->note_cpu_cost(self, DP_CPU_COST_COLLECTIVE, 0);
    plan->current = plan->first;
    advance(plan);
    return plan;
}

struct dp_request *dp_collective_request(struct dp_collective *collective)
{
    return &collective->request;
}

bool dp_collective_finish(struct dp_collective *collective)
{
    if (!collective->request.is_done)
        dp_wait(collective->communicator->process, &collective->request);
    const bool is_whole = !collective->request.receipt.is_truncated;

    for (const struct step *step = collective->first; step; step = step->next) {
        dp_type_release(step->buffer.type);
        if (as_local(step))
            dp_type_release(as_local(step)->from.type);
    }
    while (collective->chunks) {
        struct chunk *chunk = collective->chunks;
        collective->chunks = chunk->next;
        dp_free(chunk);
    }
    dp_comm_release(collective->communicator);
    dp_free(collective);
    return is_whole;
}
