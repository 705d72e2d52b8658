/* Who and where a guest is: its host's name, its process id, its environment and its working directory. */
#include "realm/sg/rank/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Above any that Linux gives, so that a guest's never names a real process. */
enum { FIRST_PROCESS_ID = 5000000 };

int dp_identity_process_id(void)
{
    return FIRST_PROCESS_ID + (int)(dp_running_guest->serial % (INT_MAX - FIRST_PROCESS_ID));
}

const char *dp_identity_real_path(const char *path)
{
    static const char folder[] = "/proc/";
    char *rest;
    if (!dp_running_guest || !path || strncmp(path, folder, strlen(folder)) != 0 ||
        strtol(path + strlen(folder), &rest, 10) != dp_identity_process_id())
        return path;
    struct dp_text *real = &dp_running_guest->real_path;
    if (real->length)
        dp_text_drop(real, real->length);
    dp_text_print(real, "%sself%s", folder, rest);
    return real->bytes;
}

static const char *host_name(void)
{
    const struct dp_process *self = dp_running_guest->process;
    return self->job->node_names[self->node];
}

static int guest_gethostname(char *name, size_t size)
{
    strncpy(name, host_name(), size > strlen(host_name()) ? strlen(host_name()) + 1 : size);
    if (strlen(host_name()) < size)
        return 0;
    errno = ENAMETOOLONG;
    return -1;
}

static int guest_uname(struct utsname *system)
{
    const int result = uname(system);
    if (result == 0)
        snprintf(system->nodename, sizeof system->nodename, "%s", host_name());
    return result;
}

static bool is_variable_name(const char *name)
{
    if (name && *name && !strchr(name, '='))
        return true;
    errno = EINVAL;
    return false;
}

/* Makes `environ` a list of the guest's own: what it was, less the variable that `name` starts with, plus
 * `setting` unless that is null. */
static int replace_variable(const char *name, char *setting)
{
    struct dp_guest *guest = dp_running_guest;
    const size_t length = strcspn(name, "=");
    char **list = NULL;
    size_t count = 0;
    for (char **old = environ; old && *old; old++)
        if (strncmp(*old, name, length) != 0 || (*old)[length] != '=')
            DP_APPEND(&guest->heap, list, count, *old);
    if (setting)
        DP_APPEND(&guest->heap, list, count, setting);
    DP_APPEND(&guest->heap, list, count, NULL);
    dp_free(guest->environment);
    environ = guest->environment = list;
    return 0;
}

static int guest_setenv(const char *name, const char *value, int overwrites)
{
    if (!is_variable_name(name))
        return -1;
    if (!overwrites && getenv(name))
        return 0;
    return replace_variable(name, dp_format(&dp_running_guest->heap, "%s=%s", name, value));
}

static int guest_unsetenv(const char *name)
{
    return is_variable_name(name) ? replace_variable(name, NULL) : -1;
}

static int guest_putenv(char *setting)
{
    return replace_variable(setting, strchr(setting, '=') ? setting : NULL);
}

static int guest_clearenv(void)
{
    environ = NULL;
    return 0;
}

static int open_working_directory(void)
{
    return open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* From its first change on, the guest's directory is entered and left with each switch. */
static int change_directory(const char *path, int descriptor)
{
    struct dp_guest *guest = dp_running_guest;
    struct dp_guests *guests = guest->guests;
    if (guests->directory < 0 && (guests->directory = open_working_directory()) < 0)
        return -1;
    if ((path ? chdir(path) : fchdir(descriptor)) != 0)
        return -1;
    if (guest->directory >= 0)
        close(guest->directory);
    guest->directory = open_working_directory();
    if (guest->directory < 0)
        dp_abort(guest->process, EXIT_FAILURE, "cannot keep its working directory: %s", strerror(errno));
    return 0;
}

void dp_identity_attach(struct dp_guest *guest)
{
    environ = guest->environment = dp_environment_change(&guest->heap, environ, guest->variables);
    for (const char *const *setting = dp_forced_variables; *setting; setting++) {
        char **present = environ;
        while (*present && *present != *setting)
            present++;
        if (!*present)
            guest_putenv((char *)(uintptr_t)*setting);
    }
    if (guest->first_directory && change_directory(guest->first_directory, -1) != 0)
        dp_abort(guest->process, DP_EXIT_USAGE, "cannot enter %s: %s", guest->first_directory,
                 strerror(errno));
}

static int guest_chdir(const char *path)
{
    return change_directory(path, -1);
}

static int guest_fchdir(int descriptor)
{
    return change_directory(NULL, descriptor);
}

const struct dp_redirect dp_identity_redirects[] = {
    DP_REDIRECT("getpid", dp_identity_process_id),
    DP_REDIRECT("gettid", dp_identity_process_id),
    DP_REDIRECT("gethostname", guest_gethostname),
    DP_REDIRECT("__gethostname_chk", guest_gethostname),
    DP_REDIRECT("uname", guest_uname),
    DP_REDIRECT("setenv", guest_setenv),
    DP_REDIRECT("unsetenv", guest_unsetenv),
    DP_REDIRECT("putenv", guest_putenv),
    DP_REDIRECT("clearenv", guest_clearenv),
    DP_REDIRECT("chdir", guest_chdir),
    DP_REDIRECT("fchdir", guest_fchdir),
    {0},
};
