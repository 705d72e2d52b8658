/* Standard input, output and error. All ranks share one unbuffered `stdout` and one `stderr`, which hand
 * every byte to the running guest's own line. Input is for the first task of the first job. */
#include "realm/sg/guest/internal.h"

#include "base/files.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { FIRST_JOB = 1 };

struct dp_console {
    FILE *real[DP_STANDARD_STREAMS];
    FILE *shared[DP_STANDARD_STREAMS]; /* the input is empty */
};

static bool write_out(const struct dp_standard_stream *stream, const char *lines, size_t length)
{
    const char *tag = stream->descriptor == stream->number ? stream->tag : NULL;
    return dp_write_tagged(stream->descriptor, tag, stream->number, lines, length);
}

static bool end_line(struct dp_standard_stream *stream, const char *rest, size_t length)
{
    if (stream->line.length == 0)
        return write_out(stream, rest, length);
    dp_text_append(&stream->line, rest, length);
    const bool is_written = write_out(stream, stream->line.bytes, stream->line.length);
    dp_text_drop(&stream->line, stream->line.length);
    return is_written;
}

static bool write_lines(struct dp_standard_stream *stream, const char *bytes, size_t length)
{
    const char *last_newline = memrchr(bytes, '\n', length);
    const size_t whole = last_newline ? (size_t)(last_newline + 1 - bytes) : 0;
    if (whole > 0 && !end_line(stream, bytes, whole))
        return false;
    if (whole < length)
        dp_text_append(&stream->line, bytes + whole, length - whole);
    return true;
}

static bool is_output(int descriptor)
{
    return dp_running_guest && (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO);
}

static ssize_t guest_write(int descriptor, const void *bytes, size_t length)
{
    if (!is_output(descriptor))
        return write(descriptor, bytes, length);
    return write_lines(&dp_running_guest->streams[descriptor], bytes, length) ? (ssize_t)length : -1;
}

static ssize_t write_for_stdio(void *descriptor, const char *bytes, size_t length)
{
    return guest_write((int)(intptr_t)descriptor, bytes, length) < 0 ? 0 : (ssize_t)length;
}

static FILE *open_output(int descriptor)
{
    FILE *file =
        fopencookie((void *)(intptr_t)descriptor, "w", (cookie_io_functions_t){.write = write_for_stdio});
    if (file) {
        setvbuf(file, NULL, _IONBF, 0);
        file->_fileno = descriptor; /* for fileno alone */
    }
    return file;
}

static void use_streams(FILE *const *streams)
{
    stdin = streams[STDIN_FILENO];
    stdout = streams[STDOUT_FILENO];
    stderr = streams[STDERR_FILENO];
    dp_cxx_follow_stdin();
    dp_cxx_follow_output();
}

bool dp_console_open(struct dp_guests *guests, struct dp_error *error)
{
    struct dp_console *console = guests->console = DP_NEW(&guests->heap, struct dp_console);
    *console = (struct dp_console){
        .real = {stdin, stdout, stderr},
        .shared = {fopen("/dev/null", "re"), open_output(STDOUT_FILENO), open_output(STDERR_FILENO)}};
    for (int i = 0; i < DP_STANDARD_STREAMS; i++)
        if (!console->shared[i])
            return DP_FAIL(error, "cannot open the ranks' standard streams: %s", strerror(errno));

    use_streams(console->shared);
    dp_image_add(guests->basic_image, &stdin, sizeof(FILE *));
    dp_image_add(guests->basic_image, &stdout, sizeof(FILE *));
    dp_image_add(guests->basic_image, &stderr, sizeof(FILE *));

    guests->iostream_image = dp_image_create(&guests->heap);
    for (const struct dp_cxx_variable *variable = dp_cxx_stream_variables(); variable->address; variable++)
        dp_image_add(guests->iostream_image, variable->address, variable->size);
    dp_image_seal(guests->iostream_image);
    return true;
}

void dp_console_close(struct dp_guests *guests)
{
    use_streams(guests->console->real);
}

void dp_console_attach(struct dp_guest *guest)
{
    const struct dp_console *console = guest->guests->console;
    const struct dp_job_facts *job = &guest->process->job->facts;
    const bool reads_input = job->id == FIRST_JOB && job->first_task + guest->process->rank == 0;
    dp_console_read_from((reads_input ? console->real : console->shared)[STDIN_FILENO]);
}

/* A line is ended for the guest only where other ranks' lines may follow it. */
static void restore_stream(struct dp_standard_stream *stream, int standard_descriptor)
{
    const bool is_redirected = stream->descriptor != standard_descriptor;
    if (stream->line.length > 0)
        end_line(stream, "\n", is_redirected ? 0 : 1);
    if (is_redirected)
        close(stream->descriptor);
    stream->descriptor = standard_descriptor;
}

void dp_console_detach(struct dp_guest *guest)
{
    for (int i = STDOUT_FILENO; i <= STDERR_FILENO; i++)
        restore_stream(&guest->streams[i], i);
}

bool dp_console_owns(const FILE *file)
{
    const struct dp_console *console = dp_running_guest->guests->console;
    for (int i = 0; i < DP_STANDARD_STREAMS; i++)
        if (file == console->shared[i])
            return true;
    return file == console->real[STDIN_FILENO];
}

FILE *dp_console_stream(int standard_descriptor)
{
    return standard_descriptor == STDIN_FILENO
               ? stdin
               : dp_running_guest->guests->console->shared[standard_descriptor];
}

int dp_console_descriptor(int descriptor)
{
    return dp_running_guest && dp_is_standard(descriptor) ? dp_running_guest->streams[descriptor].descriptor
                                                          : descriptor;
}

int dp_console_redirect(int standard_descriptor, int destination)
{
    const int copy = dup(dp_console_descriptor(destination));
    if (copy < 0)
        return -1;
    struct dp_standard_stream *stream = &dp_running_guest->streams[standard_descriptor];
    restore_stream(stream, standard_descriptor);
    stream->descriptor = copy;
    return standard_descriptor;
}

void dp_console_read_from(FILE *file)
{
    if (!file)
        return;
    stdin = file;
    dp_running_guest->streams[STDIN_FILENO].descriptor = fileno(file);
    if (dp_running_guest->program->uses_iostreams)
        dp_cxx_follow_stdin();
}

static ssize_t guest_read(int descriptor, void *bytes, size_t length)
{
    return read(dp_console_descriptor(descriptor), bytes, length);
}

static ssize_t guest_writev(int descriptor, const struct iovec *pieces, int count)
{
    if (!is_output(descriptor))
        return writev(descriptor, pieces, count);
    ssize_t total = 0;
    for (int i = 0; i < count; total += (ssize_t)pieces[i++].iov_len)
        if (guest_write(descriptor, pieces[i].iov_base, pieces[i].iov_len) < 0)
            return -1;
    return total;
}

DP_VPRINTF(2) static int guest_vdprintf(int descriptor, const char *format, va_list arguments)
{
    return is_output(descriptor) ? vfprintf(dp_console_stream(descriptor), format, arguments)
                                 : vdprintf(descriptor, format, arguments);
}

DP_PRINTF_FAMILY(dprintf, int)

/* Streams that kept buffers of their own would mix the ranks' text. */
static bool stay_in_step_with_stdio(void)
{
    return true;
}

const struct dp_redirect dp_console_redirects[] = {
    DP_REDIRECT("read", guest_read),
    DP_REDIRECT("__read_chk", guest_read),
    DP_REDIRECT("write", guest_write),
    DP_REDIRECT("writev", guest_writev),
    DP_REDIRECT_PRINTF_FAMILY(dprintf),
    DP_REDIRECT("_ZNSt8ios_base15sync_with_stdioEb", stay_in_step_with_stdio),
    {0},
};
