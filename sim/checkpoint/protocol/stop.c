#include "checkpoint/protocol/stop.h"

#include <stdarg.h>
#include <stdio.h>

void dp_stop_job(struct dp_process *self, const char *format, ...)
{
    struct dp_error reason;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason.text, sizeof reason.text, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fflush(stderr);
    dp_tell(self, (struct dp_control){.kind = DP_CONTROL_STOP, .status = DP_EXIT_USAGE, .text = reason.text});
    self->realm->halt(self);
    __builtin_unreachable();
}
