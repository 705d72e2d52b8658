/* The inbox holds messages and events in the order of their coming, until the program asks for them. */
#include "message/post.h"

#include "base/hash.h"

#include <limits.h>
#include <string.h>

void dp_letter_release(struct dp_post *post, struct dp_letter *letter)
{
    if (--letter->users > 0)
        return;
    if (letter->message.is_call && !letter->is_answered)
        dp_call_refuse(post, letter, dp_local_error(post, DOPPEL_REFUSED, "the call was given no answer"));
    dp_letter_free(letter);
}

/* A program that polls must let time pass. */
static int time_out(struct dp_post *post, bool has_waited)
{
    if (!has_waited)
        post->self->realm->idle(post->self);
    return dp_post_fail(post, DOPPEL_TIMEOUT, "nothing came in time");
}

/* ---- Receiving ---- */

static bool comes_from(const doppel_socket *actual, const doppel_socket *wanted)
{
    if (!wanted)
        return actual->side != DOPPEL_FILE;
    if (wanted->side == DOPPEL_DIRECT)
        return actual->peer == wanted->peer;
    if (wanted->side == DOPPEL_SERVER && !wanted->peer)
        return actual->side == DOPPEL_SERVER && actual->port == wanted->port;
    return actual == wanted;
}

/* Another version is left alone if it is declared too. Otherwise it is taken, and found not to fit. */
static bool is_of_type(const struct dp_post *post, const struct dp_letter *letter, const doppel_type *type)
{
    return !type || (strcmp(type->name, letter->name) == 0 &&
                     (type->version == letter->head.version ||
                      dp_letter_type(post, letter)->version != letter->head.version));
}

static struct dp_match_key key_of(const doppel_socket *from, const char *name)
{
    return (struct dp_match_key){.source = from && from->peer ? from->peer->task : DP_ANY_SOURCE,
                                 .tag = name ? (int32_t)(dp_hash_add_text(0, name) & INT_MAX) : DP_ANY_TAG};
}

/* The link behind which to look: no letter up to it has that sender and name. */
static struct dp_link *skip_others(struct dp_post *post, const doppel_type *type, const doppel_socket *from)
{
    const struct dp_match_key key = key_of(from, type ? type->name : NULL);
    struct dp_match *oldest = dp_match_search(&post->inbox_index, &key);
    if (!oldest)
        return post->inbox.previous;
    const struct dp_letter *letter = DP_CONTAINER_OF(oldest, struct dp_letter, match);
    const bool is_being_handled = dp_list_is_empty(&letter->link);
    return is_being_handled ? &post->inbox : letter->link.previous;
}

/* Looks behind `*seen`, and moves that on. */
static struct dp_letter *find(struct dp_post *post, struct dp_link **seen, const doppel_type *type,
                              const doppel_socket *from)
{
    for (; (*seen)->next != &post->inbox; *seen = (*seen)->next) {
        struct dp_letter *letter = dp_letter_at((*seen)->next);
        if (letter->head.kind != DP_LETTER_EVENT && comes_from(letter->message.from, from) &&
            is_of_type(post, letter, type))
            return letter;
    }
    return NULL;
}

static int await_more(struct dp_post *post, doppel_socket *from, double deadline, unsigned round)
{
    if (from && from->side == DOPPEL_FILE)
        return dp_file_read(post, from, deadline);
    if (round == 0) {
        dp_progress(post->self);
        return 0;
    }
    if (from && from->peer && dp_socket_check(post, from) < 0)
        return post->error.code;
    return dp_post_wait(post, deadline) ? 0 : time_out(post, round > 1);
}

int dp_post_receive(struct dp_post *post, doppel_type *type, doppel_socket *from, double deadline,
                    struct doppel_message **message)
{
    struct dp_link *seen = skip_others(post, type, from);
    struct dp_letter *letter;
    for (unsigned round = 0; !(letter = find(post, &seen, type, from)); round++)
        if (await_more(post, from, deadline, round) < 0)
            return post->error.code;
    dp_list_remove(&letter->link);
    dp_letter_unindex(letter);
    const int status = dp_letter_open(post, letter, type ? type : dp_letter_type(post, letter));
    if (status == 0)
        *message = &letter->message;
    return status;
}

/* ---- Handling ---- */

static bool has_handler(const struct dp_post *post, const struct dp_letter *letter)
{
    if (letter->head.kind == DP_LETTER_EVENT)
        return true;
    const doppel_type *type =
        letter->was_passed || !letter->message.from->peer ? NULL : dp_letter_type(post, letter);
    return type && type->handler_count > 0;
}

/* Handlers may add and remove handlers, so the next is found afresh each time. */
static bool run_handlers(struct dp_post *post, struct doppel_message *message)
{
    const doppel_type *type = message->type;
    for (uint64_t serial = UINT64_MAX;;) {
        size_t count = type->handler_count;
        while (count > 0 && type->handlers[count - 1].serial >= serial)
            count--;
        if (count == 0)
            return false;
        const struct dp_handler handler = type->handlers[count - 1];
        dp_leave_call(post->self);
        const bool is_taken = handler.function(message, handler.context);
        dp_resume_call(post->self);
        if (is_taken)
            return true;
        serial = handler.serial;
    }
}

/* Back in its place, whatever the handlers have taken meanwhile. */
static void put_back(struct dp_post *post, struct dp_letter *letter)
{
    struct dp_link *later = post->inbox.next;
    while (later != &post->inbox && dp_letter_at(later)->serial < letter->serial)
        later = later->next;
    letter->was_passed = true;
    dp_list_append(later, &letter->link);
}

static int handle(struct dp_post *post, struct dp_letter *letter)
{
    post->handled++;
    dp_list_remove(&letter->link);
    if (letter->head.kind == DP_LETTER_EVENT) {
        struct doppel_event event;
        memcpy(&event, dp_letter_body(letter), sizeof event);
        dp_letter_free(letter);
        dp_post_tell_event(post, event);
    } else if (dp_letter_open(post, letter, dp_letter_type(post, letter)) < 0) {
        return post->error.code;
    } else if (run_handlers(post, &letter->message)) {
        dp_letter_unindex(letter);
        dp_letter_release(post, letter);
    } else {
        put_back(post, letter);
    }
    return 0;
}

/* Looks behind `*seen`, and moves that on. */
static struct dp_letter *find_to_handle(struct dp_post *post, struct dp_link **seen)
{
    for (; (*seen)->next != &post->inbox; *seen = (*seen)->next)
        if (has_handler(post, dp_letter_at((*seen)->next)))
            return dp_letter_at((*seen)->next);
    return NULL;
}

/* Letters are taken in by the batch, or a sender that outruns the handlers would fill the memory. */
int dp_post_handle(struct dp_post *post, double deadline)
{
    struct dp_link *seen = &post->inbox;
    const struct dp_letter *oldest = find_to_handle(post, &seen);
    if (!oldest || oldest->serial > post->batch_end) {
        dp_progress(post->self);
        post->batch_end = post->arrivals;
    }
    for (bool has_waited = false;; has_waited = true) {
        const double now = dp_post_now(post), due = dp_timer_next(post);
        struct dp_letter *letter = find_to_handle(post, &seen);
        if (due <= now && !(letter && dp_timer_has_had_turn(post))) {
            dp_timer_run_next(post);
            return 0;
        }
        if (letter)
            return handle(post, letter);
        if (now >= deadline)
            return time_out(post, has_waited);
        dp_post_wait(post, fmin(deadline, due));
    }
}

void dp_inbox_add(struct dp_post *post, struct dp_letter *letter)
{
    letter->serial = ++post->arrivals;
    dp_list_append(&post->inbox, &letter->link);
    if (letter->head.kind == DP_LETTER_EVENT)
        return;
    letter->match.key = key_of(letter->message.from, letter->name);
    letter->index = &post->inbox_index;
    dp_match_add(letter->index, &letter->match);
}
