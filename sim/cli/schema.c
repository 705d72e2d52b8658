#include "study/scenario/schema.h"
#include "base/os/files.h"
#include "cli/commands.h"

#include <stdio.h>
#include <unistd.h>

static void help(void)
{
    puts("Usage: doppel schema\n\n"
         "Prints the XML Schema of scenario files, with which an editor completes and checks them.\n\n"
         "Example:\n"
         "  doppel schema >scenario.xsd");
}

static int run(int argc, char **argv)
{
    (void)argv;
    struct dp_heap heap;
    dp_heap_init(&heap);
    struct dp_text xsd = {.heap = &heap};
    dp_schema_print(&xsd);
    struct dp_error error;
    const bool is_printed =
        (argc == 0 || DP_FAIL(&error, "schema takes no arguments")) &&
        (dp_write_all(STDOUT_FILENO, xsd.bytes, xsd.length) || DP_FAIL(&error, "cannot write the schema"));
    dp_heap_release(&heap);
    return is_printed ? 0 : dp_refuse(&error);
}

const struct dp_command dp_schema_command = {"schema", "Print the schema of scenarios, for editors", help,
                                             run};
