#include "support/harness.h"

#include "base/os/files.h"

#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMMAND_LIMIT_SECONDS = 240, LARGEST_FILE = 1 << 28 };

static struct dp_heap heap = {{&heap.blocks, &heap.blocks}};
static char *directory;

static char *format_text(const char *format, va_list arguments)
{
    char *formatted;
    assert_true(vasprintf(&formatted, format, arguments) >= 0);
    char *kept = dp_copy_text(&heap, formatted);
    free(formatted);
    return kept;
}

const char *text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *formatted = format_text(format, arguments);
    va_end(arguments);
    return formatted;
}

void write_file(const char *path, const char *contents)
{
    struct dp_error error;
    if (!dp_write_file(path, contents, strlen(contents), &error))
        fail_msg("%s", error.text);
}

const char *read_file(const char *path)
{
    struct dp_text contents = {.heap = &heap};
    struct dp_error error;
    if (!dp_read_file(path, LARGEST_FILE, &contents, &error))
        fail_msg("%s", error.text);
    return contents.bytes;
}

int count_of(const char *haystack, const char *needle)
{
    int count = 0;
    for (const char *found = haystack; (found = strstr(found, needle)); found += strlen(needle))
        count++;
    return count;
}

static _Noreturn void become_shell(const char *command, int out, int err)
{
    setpgid(0, 0);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    setenv("PATH", text(BUILD_DIR "/bin:%s", getenv("PATH")), true);
    setenv("PROGRAMS", BUILD_DIR "/tests/programs", true);
    setenv("SHIPPED", BUILD_DIR "/share/doppel/scenarios/programs", true);
    setenv("PLATFORMS", SOURCE_DIR "/platforms", true);
    setenv("FIXTURES", SOURCE_DIR "/tests/fixtures", true);
    setenv("SOURCE", SOURCE_DIR, true);
    setenv("BUILD", BUILD_DIR, true);
    execl("/bin/sh", "sh", "-c", command, (char *)NULL);
    _exit(127);
}

static int open_capture(void)
{
    const int capture = memfd_create("capture", MFD_CLOEXEC);
    assert_true(capture >= 0);
    assert_int_equal(fcntl(capture, F_SETFL, O_APPEND), 0);
    return capture;
}

static const char *take_capture(int capture)
{
    const char *contents = read_file(text("/proc/self/fd/%d", capture));
    close(capture);
    return contents;
}

struct result run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct result result = {.command = format_text(format, arguments)};
    va_end(arguments);

    const int out = open_capture(), err = open_capture();
    const pid_t shell = fork();
    assert_true(shell >= 0);
    if (shell == 0)
        become_shell(result.command, out, err);

    struct pollfd ended = {.fd = (int)syscall(SYS_pidfd_open, shell, 0), .events = POLLIN};
    const bool in_time = ended.fd < 0 || poll(&ended, 1, COMMAND_LIMIT_SECONDS * 1000) == 1;
    if (!in_time)
        kill(-shell, SIGKILL);
    int status;
    waitpid(shell, &status, 0);
    close(ended.fd);

    result.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    result.out = take_capture(out);
    result.err = take_capture(err);
    if (!in_time)
        fail_msg("no end after %d s: %s\n%s%s", COMMAND_LIMIT_SECONDS, result.command, result.out,
                 result.err);
    return result;
}

/* The caller releases the value. */
static json_t *json_at(const char *file, const char *path)
{
    json_t *root = json_load_file(file, 0, NULL), *value = root;
    const struct dp_words steps = dp_split(&heap, path, ".");
    for (size_t i = 0; i < steps.count; i++)
        value = json_is_array(value) ? json_array_get(value, strtoul(steps.items[i], NULL, 10))
                                     : json_object_get(value, steps.items[i]);
    json_incref(value);
    json_decref(root);
    if (!value)
        fail_msg("no %s in %s:\n%s", path, file, read_file(file));
    return value;
}

double json_number_at(const char *file, const char *path)
{
    json_t *value = json_at(file, path);
    assert_true(json_is_number(value));
    const double number = json_number_value(value);
    json_decref(value);
    return number;
}

const char *json_text_at(const char *file, const char *path)
{
    json_t *value = json_at(file, path);
    assert_true(json_is_string(value));
    const char *copy = text("%s", json_string_value(value));
    json_decref(value);
    return copy;
}

/* Not through cmocka's own printing, which cuts long text. */
static void fail_at(const char *file, int line, const char *explanation)
{
    fprintf(stderr, "%s\n", explanation);
    _fail(file, line);
}

static const char *transcript(struct result result)
{
    return text("$ %s\nstatus %d\n-- output:\n%s-- errors:\n%s", result.command, result.status, result.out,
                result.err);
}

void check_status(struct result result, int expected, const char *file, int line)
{
    if (result.status != expected)
        fail_at(file, line, text("expected status %d from\n%s", expected, transcript(result)));
}

void check_contains(const char *haystack, const char *needle, bool expected, const char *file, int line)
{
    if ((strstr(haystack, needle) != NULL) != expected)
        fail_at(file, line, text("expected %s\"%s\" in:\n%s", expected ? "" : "no ", needle, haystack));
}

void check_near(double actual, double expected, double tolerance, const char *file, int line)
{
    if (!(fabs(actual - expected) <= tolerance))
        fail_at(file, line, text("%.12g is not within %g of %.12g", actual, tolerance, expected));
}

void check_refused(struct result result, const char *cause, const char *file, int line)
{
    if (result.status != DP_EXIT_USAGE || *result.out || count_of(result.err, "\n") != 1 ||
        !strstr(result.err, cause))
        fail_at(file, line,
                text("expected status 2 and one line with \"%s\" from\n%s", cause, transcript(result)));
}

void skip_at(const char *reason, const char *file, int line)
{
    const char *ci = getenv("CI");
    if (ci && strcmp(ci, "true") == 0 &&
        !strstr(read_file(SOURCE_DIR "/.ci/expected-skips"), text("\n%s\n", reason)))
        fail_at(file, line, text("CI must not skip this test, but %s", reason));
    fprintf(stderr, "skipped %s:%d, because %s\n", basename(file), line, reason);
    _skip(file, line);
}

void require_command_at(const char *name, const char *file, int line)
{
    if (run("command -v %s", name).status != 0)
        skip_at(text("the command %s is missing", name), file, line);
}

const char *realm(void **state)
{
    return *state;
}

bool is_simulated(void **state)
{
    return strstr(realm(state), "--platform") != NULL;
}

int enter_directory(void **state)
{
    (void)state;
    struct dp_error error;
    directory = dp_make_temporary_directory(&heap, &error);
    return directory ? chdir(directory) : -1;
}

int leave_directory(void **state)
{
    (void)state;
    const int status = chdir("/");
    dp_remove_tree(directory);
    dp_heap_release(&heap);
    return status;
}

int soak(int brief, int full)
{
    return getenv("DOPPEL_SOAK") ? full : brief;
}
