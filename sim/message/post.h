/* A task's post: the sockets, typed messages, calls and regions of the native interface. Its letters travel
 * as messages of the endpoint, so they are ordered, reliable and failed over exactly as MPI's are.
 *
 * A function that returns an int gives 0 or a result, or else the code of the error that it has recorded. One
 * that returns a pointer gives null then. Arguments are valid, and a deadline is on the realm's clock. */
#pragma once

#include "base/random.h"
#include "base/text/text.h"
#include "message/post/letter.h"

#include <doppel/region.h>

enum dp_peer_state { DP_PEER_AWAITED, DP_PEER_READY, DP_PEER_LEFT, DP_PEER_LOST };

struct dp_peer {
    int task, node;
    enum dp_peer_state state;
    enum dp_peer_state told; /* the last state that made an event */
    int status;
    bool is_watched;
    bool is_unknown;   /* to the supervisor, when it was last asked */
    bool is_unflushed; /* it may not have all our letters yet */
    bool is_connected, has_missed_letters;
    double give_up_at;   /* once its channel is lost, or 0 */
    struct dp_link busy; /* among those with letters under way */
    struct dp_link arriving, leaving, sockets;
    const char *host, *name; /* once they have been looked up */
};

struct doppel_socket {
    struct dp_link link; /* among its peer's, or the post's listeners or files */
    enum doppel_side side;
    struct dp_peer *peer; /* null for a listener or a file */
    int port;             /* the server's */
    int peer_port;
    bool is_closed;
    bool was_turned_away; /* the server has closed the port */
    struct dp_record_file *file;
    const char *path;
    bool writes;
};

struct dp_handler {
    doppel_handler *function;
    void *context;
    uint64_t serial;
};

struct doppel_type {
    struct doppel_type *older;
    const char *name, *layout;
    int version;
    const struct dp_shape *shape;
    struct dp_handler *handlers; /* oldest first */
    size_t handler_count;
};

struct dp_post {
    struct dp_process *self;
    struct dp_heap *heap;
    struct dp_comm *communicator; /* of all the job's tasks */
    int task;
    const char *card; /* its host and its name, a line each */
    bool is_serving, is_closing;
    size_t losses; /* of channels, that have been looked into */
    double alarm;  /* when a peer is next given up */

    struct dp_map peers_by_task;
    struct dp_peer **peers; /* as they were met */
    size_t peer_count;
    struct dp_link busy_peers, listeners, files, inbox, spare_exposures;
    struct dp_match_queue inbox_index; /* its messages, by sender and the name of their type */
    struct dp_post_timer **timers;     /* a binary heap, with the next to run first */
    struct dp_map timers_by_id;
    struct doppel_type *newest_type;
    struct dp_map calls, exposures;
    uint64_t last_serial;       /* of calls, timers, handlers and regions */
    uint64_t arrivals, handled; /* letters */
    uint64_t batch_end;         /* the last arrival to be handled before more are taken in */
    struct dp_random random;
    struct dp_tasks *tasks; /* see tasks.h */

    unsigned event_kinds;
    void (*on_event)(const struct doppel_event *event, void *context);
    void *event_context;

    struct doppel_error error;
    struct dp_error error_text;
    char error_host[DP_HOST_NAME_SIZE];
    void (*on_error)(const struct doppel_error *error, void *context);
    void *error_context;
};

static inline double dp_post_now(const struct dp_post *post)
{
    return post->self->realm->now(post->self);
}

static inline const char *dp_post_host(const struct dp_post *post)
{
    return post->self->job->node_names[post->self->node];
}

/* ---- post.c: letters in and out ---- */

/* Opens it on first use. It closes when the program exits, once its peers have all that it has sent. */
struct dp_post *dp_post_of(struct dp_process *self);

/* Records an error that arose here, and returns its code. */
int dp_post_fail(struct dp_post *post, int code, const char *format, ...) DP_PRINTF(3);

/* Above 0, and not given again for a long time. */
int dp_post_new_id(struct dp_post *post);

/* Moves letters on, until something may have happened. False once the deadline has passed. */
bool dp_post_wait(struct dp_post *post, double deadline);

/* Both take the letter over. The first never waits, and needs a peer that is ready. The second waits until
 * the letter has left; after a timeout it may still do so. */
void dp_post_dispatch(struct dp_post *post, struct dp_peer *peer, struct dp_letter *letter);
int dp_post_send(struct dp_post *post, struct dp_peer *peer, struct dp_letter *letter, double deadline);

/* Sends at once, or gives DOPPEL_BUSY. */
int dp_post_try_send(struct dp_post *post, struct dp_peer *peer, struct dp_letter *letter);

/* Hands on what has arrived from a peer, and frees what has left for it. True if there was any. */
bool dp_post_tend(struct dp_post *post, struct dp_peer *peer);

/* Waits until every peer has taken what was sent to it, or is gone. */
void dp_post_flush(struct dp_post *post);

/* ---- peers.c: tasks that come and go ---- */

/* From now on its coming and going is heard of. */
struct dp_peer *dp_peer_watch(struct dp_post *post, int task);

/* Fails if the peer is gone, or does not exist. */
int dp_peer_check(struct dp_post *post, struct dp_peer *peer);

/* Waits until it takes letters, and connects. */
int dp_peer_reach(struct dp_post *post, struct dp_peer *peer, double deadline);

/* Gives up the peers whose channels have been lost for too long. True if there may be news. */
bool dp_post_bear_losses(struct dp_post *post);

void dp_post_take_notice(struct dp_post *post, const struct dp_control *notice);

/* Asks for the notices behind these kinds of event, and queues the events of the past. */
void dp_post_listen(struct dp_post *post, unsigned kinds);

/* Runs the program's handler now, if it is for this kind. */
void dp_post_tell_event(struct dp_post *post, struct doppel_event event);

/* ---- sockets.c ---- */

doppel_socket *dp_socket_listen(struct dp_post *post, int first, int last);
doppel_socket *dp_socket_connect(struct dp_post *post, const char *host, int port, double deadline);
doppel_socket *dp_socket_to_task(struct dp_post *post, int task);
int dp_socket_close(struct dp_post *post, doppel_socket *socket);
int dp_socket_describe(struct dp_post *post, const doppel_socket *socket, struct doppel_socket_info *info);
void dp_post_set_name(struct dp_post *post, const char *name);

/* Fails unless letters can still go through a socket that has a peer. */
int dp_socket_check(struct dp_post *post, const doppel_socket *socket);

/* Addresses a letter. */
struct dp_letter_head dp_socket_head(const struct dp_post *post, const doppel_socket *socket,
                                     enum dp_letter_kind kind);

/* The way back to a letter's sender. */
doppel_socket *dp_socket_of_letter(struct dp_post *post, struct dp_peer *sender, struct dp_letter_head head);
bool dp_post_serves(const struct dp_post *post, int port);

/* ---- files.c ---- */

doppel_socket *dp_file_open(struct dp_post *post, const char *path, bool writes);
int dp_file_close(struct dp_post *post, doppel_socket *socket);

/* Closes those that are open, as they are. */
void dp_files_abandon(struct dp_process *self);

/* Takes the letter over. */
int dp_file_write(struct dp_post *post, doppel_socket *socket, struct dp_letter *letter);

/* Adds one message to the inbox. */
int dp_file_read(struct dp_post *post, doppel_socket *socket, double deadline);

/* ---- types.c ---- */

doppel_type *dp_post_declare(struct dp_post *post, const char *name, int version, const char *layout,
                             size_t size);

struct dp_letter *dp_letter_write(struct dp_post *post, struct dp_letter_head head, const doppel_type *type,
                                  const void *payload);

/* The type that has the letter's name and version, or failing that its name; or null. */
doppel_type *dp_letter_type(const struct dp_post *post, const struct dp_letter *letter);

/* Unpacks it as `type`, which may be null. A letter that does not fit is freed, and its caller told. */
int dp_letter_open(struct dp_post *post, struct dp_letter *letter, doppel_type *type);

/* ---- inbox.c ---- */

void dp_inbox_add(struct dp_post *post, struct dp_letter *letter);
int dp_post_receive(struct dp_post *post, doppel_type *type, doppel_socket *from, double deadline,
                    struct doppel_message **message);
int dp_post_handle(struct dp_post *post, double deadline);
void dp_letter_release(struct dp_post *post, struct dp_letter *letter);

/* ---- timers.c ---- */

int dp_timer_add(struct dp_post *post, double delay, double period, void (*handler)(void *), void *context);
int dp_timer_remove(struct dp_post *post, int id);
double dp_timer_next(const struct dp_post *post);
void dp_timer_run_next(struct dp_post *post);

/* Whether the next timer has run since a letter was last handled. There must be one. */
bool dp_timer_has_had_turn(const struct dp_post *post);

/* ---- calls.c: letters that are answered ---- */

/* Takes the letter over, and gives the call's id. */
int dp_call_start(struct dp_post *post, struct dp_peer *peer, struct dp_letter *letter, double deadline);

/* Ends the call. The answer is the caller's to free, and a refusal becomes an error. */
int dp_call_finish(struct dp_post *post, int id, double deadline, struct dp_letter **answer);

/* Both, in one. */
int dp_call(struct dp_post *post, struct dp_peer *peer, struct dp_letter *letter, double deadline,
            struct dp_letter **answer);

void dp_call_take_answer(struct dp_post *post, struct dp_letter *answer);

struct dp_letter_head dp_call_reply_head(const struct dp_post *post, const struct dp_letter *call,
                                         enum dp_letter_kind kind);

/* Neither waits. */
void dp_call_serve(struct dp_post *post, struct dp_letter *call, const void *body, size_t size);
void dp_call_refuse(struct dp_post *post, struct dp_letter *call, struct doppel_error error);

static inline struct doppel_error dp_local_error(const struct dp_post *post, int code, const char *text)
{
    return (struct doppel_error){code, text, post->task, dp_post_host(post)};
}

int dp_post_probe(struct dp_post *post, const doppel_socket *socket, size_t size, double deadline,
                  struct doppel_path *path);

/* ---- regions.c ---- */

struct doppel_region dp_region_expose(struct dp_post *post, void *memory, size_t size);
int dp_region_withdraw(struct dp_post *post, const struct doppel_region *region);

/* `kind` is DP_LETTER_PUT or DP_LETTER_GET. */
int dp_region_copy(struct dp_post *post, enum dp_letter_kind kind, const struct doppel_region *region,
                   size_t offset, void *local, size_t size);
void dp_region_serve(struct dp_post *post, struct dp_letter *request);
