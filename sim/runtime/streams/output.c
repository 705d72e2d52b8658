#include "runtime/streams/output.h"

#include "base/hash.h"
#include "base/os/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct dp_output_file {
    const char *path;
    struct dp_output_queue output_queue;
};

static const char *stream_name(int stream)
{
    return stream == STDOUT_FILENO ? "stdout" : "stderr";
}

bool dp_output_check_pattern(const char *pattern, struct dp_error *error)
{
    for (const char *mark = pattern; (mark = strchr(mark, '%')); mark += 2)
        if (!mark[1] || !strchr("rhpgjs%", mark[1]))
            return DP_FAIL(error, "'%.2s' is none of %%r, %%h, %%p, %%g, %%j, %%s and %%%%", mark);
    return true;
}

static const char *expand(const struct dp_output *output, struct dp_heap *heap, const char *pattern,
                          const struct dp_output_source *source, int stream)
{
    struct dp_text text = {.heap = heap};
    for (const char *mark; (mark = strchr(pattern, '%')); pattern = mark + 2) {
        const char letter = mark[1];
        dp_text_append(&text, pattern, (size_t)(mark - pattern));
        if (strchr("hs%", letter))
            dp_text_print(&text, "%s",
                          letter == 'h'   ? source->host
                          : letter == 's' ? stream_name(stream)
                                          : "%");
        else if (strchr("rg", letter))
            dp_text_print(&text, "%d", letter == 'r' ? source->task : source->first_task);
        else
            dp_text_print(&text, "%d", letter == 'p' ? source->node : output->job);
    }
    dp_text_print(&text, "%s", pattern);
    return text.bytes;
}

/* A file is emptied when it is first used, and not again at a restart. */
static struct dp_output_queue *open_file(struct dp_output *output, struct dp_heap *heap, const char *name,
                                         struct dp_error *error)
{
    const char *path = dp_absolute_path(heap, output->surroundings->directory, name);
    const int named = dp_descriptor_named(path);
    if (named == STDOUT_FILENO || named == STDERR_FILENO)
        return output->surroundings->output_queues[named];
    const uint64_t key = dp_hash_add_text(0, path);
    struct dp_output_file *file = dp_map_get(&output->files_by_path, key);
    if (file)
        return &file->output_queue;
    if (!dp_make_directories(dp_directory_of(heap, path), error))
        return NULL;
    const int descriptor = dp_open_output(path);
    if (descriptor < 0) {
        dp_error_set(error, "cannot write %s: %s", path, strerror(errno));
        return NULL;
    }
    file = DP_NEW(output->heap, struct dp_output_file);
    *file = (struct dp_output_file){dp_copy_text(output->heap, path),
                                    {.descriptor = descriptor, .waits = true, .held.heap = output->heap}};
    output->files_by_path.heap = output->heap;
    dp_map_put(&output->files_by_path, key, file);
    DP_APPEND(output->heap, output->files, output->file_count, file);
    return &file->output_queue;
}

static struct dp_writer *new_writer(struct dp_heap *heap, struct dp_output_queue *output_queue,
                                    const char *prefix)
{
    if (!output_queue)
        return NULL;
    struct dp_writer *writer = DP_NEW(heap, struct dp_writer);
    *writer = (struct dp_writer){.output_queue = output_queue, .prefix = prefix, .line.heap = heap};
    return writer;
}

struct dp_writer *dp_output_writer(struct dp_output *output, struct dp_heap *heap,
                                   const struct dp_output_source *source, int stream, struct dp_error *error)
{
    const struct dp_output_options *options = output->options;
    stream = options->merges_errors ? STDOUT_FILENO : stream;
    const char *prefix = options->prefix ? expand(output, heap, options->prefix, source, stream) : NULL;
    struct dp_output_queue *output_queue =
        options->files[stream]
            ? open_file(output, heap, expand(output, heap, options->files[stream], source, stream), error)
            : output->surroundings->output_queues[stream];
    struct dp_writer *writer = new_writer(heap, output_queue, prefix);
    if (!writer || !options->directory)
        return writer;
    const int digits = snprintf(NULL, 0, "%d", source->rank_count); /* as Open MPI 4.1 names them */
    const char *copy =
        dp_format(heap, "%s/1/rank.%0*d/%s", options->directory, digits, source->task, stream_name(stream));
    writer->copy = new_writer(heap, open_file(output, heap, copy, error), prefix);
    return writer->copy ? writer : NULL;
}

static int failure_of(const struct dp_output_queue *output_queue, const char *name, struct dp_error *error)
{
    if (!output_queue->failure || !output_queue->last_writer)
        return 0;
    dp_error_set(error, "cannot write the program's output to %s: %s", name, strerror(output_queue->failure));
    return output_queue->failure;
}

int dp_output_failure(const struct dp_output *output, struct dp_error *error)
{
    struct dp_output_queue *const *output_queues = output->surroundings->output_queues;
    int failure = failure_of(output_queues[STDOUT_FILENO], "standard output", error);
    failure = failure ? failure : failure_of(output_queues[STDERR_FILENO], "standard error", error);
    for (size_t i = 0; !failure && i < output->file_count; i++)
        failure = failure_of(&output->files[i]->output_queue, output->files[i]->path, error);
    return failure;
}

/* What one writer alone has written stays as it is, since it may not be text. */
static void end_shared_line(struct dp_output_queue *output_queue)
{
    if (output_queue->has_several_writers && !output_queue->line_owner)
        dp_output_queue_end_line(output_queue);
}

int dp_output_close(struct dp_output *output, struct dp_error *error)
{
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        end_shared_line(output->surroundings->output_queues[stream]);
    for (size_t i = 0; i < output->file_count; i++) {
        struct dp_output_queue *output_queue = &output->files[i]->output_queue;
        end_shared_line(output_queue);
        if (close(output_queue->descriptor) != 0 && !output_queue->failure)
            output_queue->failure = errno;
    }
    return dp_output_failure(output, error);
}
