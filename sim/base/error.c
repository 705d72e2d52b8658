#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void dp_error_set_code(struct dp_error *error, int code, const char *format, ...)
{
    error->code = code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}

void dp_error_prefix(struct dp_error *error, const char *format, ...)
{
    const struct dp_error cause = *error;
    struct dp_error context;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context.text, sizeof context.text, format, arguments);
    va_end(arguments);
    dp_error_set_code(error, cause.code, "%s: %s", context.text, cause.text);
}

void dp_say_to(int descriptor, const char *format, ...)
{
    /* Not through stdio: in a simulation `stderr` may belong to a rank. */
    char line[4096] = DP_SAY_PREFIX;
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    length = strlen(line);
    line[length++] = '\n';
    while (write(descriptor, line, length) < 0 && errno == EINTR)
        continue;
}

void dp_assertion_failed(const char *condition, const char *file, int line)
{
    dp_say("internal error at %s:%d: %s does not hold", file, line, condition);
    abort();
}
