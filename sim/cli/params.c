#include "base/params.h"
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

static void help(void)
{
    puts("Usage: doppel params\n\n"
         "Lists what `doppel run --param NAME=VALUE` can tune, with the defaults.\n\n"
         "Example:\n"
         "  doppel params | grep -A1 eager");
}

static int run(int argc, char **argv)
{
    static const char *const realm_names[] = {
        [DP_REALMS_LIVE] = "live", [DP_REALMS_SIMULATED] = "simulated", [DP_REALMS_BOTH] = "both realms"};
    if (argc > 0) {
        dp_say("params takes no argument, but was given '%s'", argv[0]);
        return DP_EXIT_USAGE;
    }
    for (size_t i = 0; i < dp_param_count; i++) {
        const struct dp_param *param = &dp_param_table[i];
        const bool is_bounded = strcmp(param->range, "..") != 0;
        printf("%s = %s  (%s%s%s)\n    %s\n", param->name, param->fallback, is_bounded ? param->range : "",
               is_bounded ? "; " : "", realm_names[param->realms], param->help);
    }
    return 0;
}

const struct dp_command dp_params_command = {"params", "List the tunable parameters", help, run};
