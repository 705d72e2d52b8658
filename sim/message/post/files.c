/* File sockets: a letter is a record. A pipe has no way to wake a task, so one that is not ready is tried
 * again after a pause, in which other letters move. */
#include "message/post.h"

#include "transports/file/file.h"

#include <string.h>

static const double PAUSE = 1e-3;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "letters go to files as they lie in memory");

static bool pause_until(struct dp_post *post, double deadline)
{
    return dp_post_wait(post, fmin(deadline, dp_post_now(post) + PAUSE));
}

static int fail(struct dp_post *post, const char *path, const struct dp_error *error)
{
    return dp_post_fail(post, DOPPEL_ERROR, "%s: %s", path, error->text);
}

static int drain(struct dp_post *post, const doppel_socket *socket)
{
    struct dp_error error;
    enum dp_record_outcome outcome;
    while ((outcome = dp_record_file_flush(socket->file, &error)) == DP_RECORD_NOT_YET)
        pause_until(post, DP_FOREVER);
    return outcome == DP_RECORD_DONE ? 0 : fail(post, socket->path, &error);
}

doppel_socket *dp_file_open(struct dp_post *post, const char *path, bool writes)
{
    struct dp_record_file *file;
    struct dp_error error;
    enum dp_record_outcome outcome;
    while ((outcome = dp_record_file_open(post->heap, path, writes, &file, &error)) == DP_RECORD_NOT_YET)
        pause_until(post, DP_FOREVER);
    if (outcome != DP_RECORD_DONE) {
        fail(post, path, &error);
        return NULL;
    }
    doppel_socket *socket = DP_NEW(post->heap, doppel_socket);
    *socket = (doppel_socket){
        .side = DOPPEL_FILE, .file = file, .path = dp_copy_text(post->heap, path), .writes = writes};
    dp_list_append(&post->files, &socket->link);
    return socket;
}

int dp_file_close(struct dp_post *post, doppel_socket *socket)
{
    int status = 0;
    if (socket->writes) {
        dp_record_file_append(socket->file, NULL, 0);
        status = drain(post, socket);
    }
    DP_LIST_EACH (link, &post->inbox)
        if (dp_letter_at(link)->message.from == socket)
            dp_letter_free(dp_letter_at(link));
    struct dp_error error;
    if (!dp_record_file_close(socket->file, &error) && status == 0)
        status = fail(post, socket->path, &error);
    socket->is_closed = true;
    dp_list_remove(&socket->link);
    return status;
}

void dp_files_abandon(struct dp_process *self)
{
    struct dp_error error;
    DP_LIST_EACH (link, &self->post->files) {
        dp_record_file_close(DP_CONTAINER_OF(link, doppel_socket, link)->file, &error);
        dp_list_remove(link);
    }
}

int dp_file_write(struct dp_post *post, doppel_socket *socket, struct dp_letter *letter)
{
    dp_record_file_append(socket->file, &letter->head, letter->size);
    dp_letter_free(letter);
    return drain(post, socket);
}

int dp_file_read(struct dp_post *post, doppel_socket *socket, double deadline)
{
    struct dp_record record;
    struct dp_error error;
    enum dp_record_outcome outcome;
    while ((outcome = dp_record_file_read(socket->file, &record, &error)) == DP_RECORD_NOT_YET)
        if (!pause_until(post, deadline)) {
            post->self->realm->idle(post->self);
            return dp_post_fail(post, DOPPEL_TIMEOUT, "nothing came through %s in time", socket->path);
        }
    if (outcome == DP_RECORD_END)
        return dp_post_fail(post, DOPPEL_END, "%s has no more messages", socket->path);
    if (outcome == DP_RECORD_FAILED)
        return fail(post, socket->path, &error);

    struct dp_letter *letter = dp_letter_blank(post->heap, record.size);
    memcpy((char *)letter + offsetof(struct dp_letter, head), record.bytes, record.size);
    if (!dp_letter_is_sound(letter) || letter->head.kind != DP_LETTER_MESSAGE) {
        dp_letter_free(letter);
        return dp_post_fail(post, DOPPEL_ERROR, "%s: a record in it is not a message", socket->path);
    }
    letter->message.from = socket;
    dp_inbox_add(post, letter);
    return 0;
}
