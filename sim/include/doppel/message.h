/* Typed messages and remote calls.
 *
 *     struct entry { char *key; uint32_t size; uint8_t *value; };
 *     doppel_type *put = doppel_declare("put", 1, "string key; uint32_t size; byte value[size]",
 *                                       sizeof(struct entry));
 *     doppel_send(doppel_connect_task(1), put, &entry);
 *
 *     struct doppel_message *message;
 *     if (doppel_receive(put, NULL, 2.5, &message) == 0) {
 *         store(message->payload);
 *         doppel_release(message);
 *     }
 *
 * A call that returns an int gives 0 unless it says otherwise, or a code of <doppel/error.h>. */
#pragma once

#include <doppel/socket.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct doppel_type doppel_type;

/* `layout` lists the members of the payload's struct, much as C does, and `size` is that struct's:
 *
 *     int x, y;                   char, byte, short, int, unsigned, long, size_t, float, double,
 *                                 int8_t to int64_t, uint8_t to uint64_t
 *     string name;                a char *, which may be null
 *     region window;              a struct doppel_region
 *     double matrix[3][3];        an array
 *     int count; float v[count];  a pointer to as many items as an earlier member says
 *     struct { int a, b; } pair;  a struct, which may be any of these too
 *
 * A lone type, such as "double", is a payload too, and so is "". Declaring a type again gives the same one.
 * Both ends must agree on its name, its version, and its members' types and names. */
doppel_type *doppel_declare(const char *name, int version, const char *layout, size_t size);

struct doppel_message {
    doppel_type *type;
    doppel_socket *from; /* which reaches its sender */
    void *payload;       /* it, and all that it points to, lasts as long as the message */
    bool is_call;        /* the sender waits for an answer */
};

/* Returns once the message has left, which it does up to the window even while the peer computes. */
int doppel_send(doppel_socket *to, doppel_type *type, const void *payload);

/* Never waits: a small message leaves at once, or nothing is sent and the result is DOPPEL_BUSY. */
int doppel_try_send(doppel_socket *to, doppel_type *type, const void *payload);

/* Takes the oldest message of `type` from `from`; null stands for any. A listening socket stands for all its
 * clients, and a task's for all that the task sends. Other messages stay queued, and no handler runs. */
int doppel_receive(doppel_type *type, doppel_socket *from, double timeout, struct doppel_message **message);

/* A message is freed by its last release. If it is a call with no answer yet, the caller gets an error. */
void doppel_retain(struct doppel_message *message);
void doppel_release(struct doppel_message *message);

/* Sends a request and waits for its answer, as doppel_receive does. A late answer is dropped. `answer` may be
 * null if its payload is of no interest. */
int doppel_call(doppel_socket *to, doppel_type *type, const void *payload, doppel_type *answer_type,
                double timeout, struct doppel_message **answer);

/* The same in two steps, of which the first gives the call's id and the second ends it, whatever
 * the result. */
int doppel_call_start(doppel_socket *to, doppel_type *type, const void *payload);
int doppel_call_wait(int call, doppel_type *answer_type, double timeout, struct doppel_message **answer);

int doppel_answer(struct doppel_message *call, doppel_type *type, const void *payload);

/* Has the call fail with DOPPEL_REFUSED and this reason. Null passes on the last error, with its origin. */
int doppel_refuse(struct doppel_message *call, const char *reason);

#ifdef __cplusplus
}
#endif
