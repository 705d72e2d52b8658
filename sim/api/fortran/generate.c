/* Writes Fortran's MPI while Doppel is built: mpif.h from the constants of mpi.h, and from the table both the
 * module's interfaces and the C functions behind them.
 *
 * Usage: generate MPI_H TABLE, in the directory that is to hold them */
#include "api/fortran/table.h"
#include "base/os/files.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define NOTICE "Generated when Doppel was built."

/* mpif.h, which is valid in fixed and in free form */

/* The common block is struct sentinels of conversions.h. The last constant divides by zero, and so stops the
 * compiler, under a flag that changes the default kinds. */
static const char header_end[] = "      integer, parameter :: MPI_STATUS_SIZE = MPI_F_STATUS_SIZE\n"
                                 "      integer, parameter :: MPI_SOURCE = MPI_F_SOURCE + 1\n"
                                 "      integer, parameter :: MPI_TAG = MPI_F_TAG + 1\n"
                                 "      integer, parameter :: MPI_ERROR = MPI_F_ERROR + 1\n"
                                 "      integer, parameter :: MPI_INTEGER_KIND = 4\n"
                                 "      integer, parameter :: MPI_ADDRESS_KIND = 8\n"
                                 "      integer, parameter :: MPI_OFFSET_KIND = 8\n"
                                 "      integer, parameter :: MPI_COUNT_KIND = 8\n"
                                 "      logical, parameter :: MPI_SUBARRAYS_SUPPORTED = .false.\n"
                                 "      logical, parameter :: MPI_ASYNC_PROTECTS_NONBLOCKING = .false.\n"
                                 "      integer MPI_BOTTOM, MPI_IN_PLACE, MPI_UNWEIGHTED(1)\n"
                                 "      integer MPI_STATUS_IGNORE(MPI_STATUS_SIZE)\n"
                                 "      integer MPI_STATUSES_IGNORE(MPI_STATUS_SIZE, 1)\n"
                                 "      common /doppel_mpi/ MPI_BOTTOM, MPI_IN_PLACE, MPI_UNWEIGHTED\n"
                                 "      common /doppel_mpi/ MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE\n"
                                 "      save /doppel_mpi/\n"
                                 "      double precision, external :: MPI_WTIME, PMPI_WTIME\n"
                                 "      double precision, external :: MPI_WTICK, PMPI_WTICK\n"
                                 "      integer, parameter :: DOPPEL_K = 100*kind(0)+10*kind(.0)+kind(0d0)\n"
                                 "      integer, parameter :: DOPPEL_OK = 1/(1+abs(DOPPEL_K-448))\n"
                                 "! An error here means that a flag has changed the default kinds.\n"
                                 "      integer, parameter :: DOPPEL_NEEDS_DEFAULT_KINDS = 1/DOPPEL_OK\n";

/* Numbers, handles and other names for them carry over. Pointers and the tool interface do not. */
static void write_constant(struct dp_text *out, const char *line)
{
    const struct dp_words words = dp_split(out->heap, line, " ()");
    if (words.count < 3 || strcmp(words.items[0], "#define") != 0 ||
        strncmp(words.items[1], "MPI_", 4) != 0 || strncmp(words.items[1], "MPI_T_", 6) == 0 ||
        strchr(line, '*'))
        return;
    const char *name = words.items[1], *value = words.items[words.count - 1];
    if (isalpha((unsigned char)*value))
        dp_text_print(out, "      integer, parameter :: %s = %s\n", name, value);
    else
        dp_text_print(out, "      integer, parameter :: %s = %ld\n", name, strtol(value, NULL, 0));
}

static void write_header(struct dp_text *out, const char *c_header)
{
    dp_text_print(out, "! " NOTICE "\n");
    const struct dp_words lines = dp_split(out->heap, c_header, "\n");
    for (size_t i = 0; i < lines.count; i++)
        write_constant(out, lines.items[i]);
    dp_text_print(out, "%s", header_end);
}

/* The module */

#define EACH_ARGUMENT(argument, call)                                                                        \
    for (const struct argument *argument = (call)->arguments; argument != (call)->arguments + (call)->count; \
         argument++)

static void declare(struct dp_text *out, const struct argument *argument)
{
    const struct kind *kind = argument->kind;
    if (!kind->fortran_type) {
        dp_text_print(out, "      external :: %s\n", argument->name);
        return;
    }
    if (strcmp(kind->name, "Buffer") == 0)
        dp_text_print(out, "      !GCC$ ATTRIBUTES NO_ARG_CHECK :: %s\n", argument->name);
    dp_text_print(out, "      %s", kind->fortran_type);
    if (kind->passing != THROUGH_FUNCTION) /* a sentinel may stand in for these */
        dp_text_print(out, ", intent(%s)", argument->intent);
    dp_text_print(out, " :: %s%s\n", argument->name,
                  kind->passing == AS_HANDLE && argument->length ? "(*)" : kind->shape);
}

static void write_interface(struct dp_text *out, const char *prefix, const struct call *call)
{
    dp_text_print(out, "    subroutine %s_%s( &\n", prefix, call->name);
    EACH_ARGUMENT (argument, call)
        if (argument->kind)
            dp_text_print(out, "        %s, &\n", argument->name);
    dp_text_print(out, "        ierror)\n      import\n      implicit none\n");
    EACH_ARGUMENT (argument, call)
        if (argument->kind)
            declare(out, argument);
    dp_text_print(out, "      integer, intent(out) :: ierror\n    end subroutine\n");
}

static void write_module(struct dp_text *out, const struct table *table)
{
    dp_text_print(out, "! " NOTICE "\nmodule mpi\n  implicit none\n  include 'mpif.h'\n  interface\n");
    for (size_t i = 0; i < table->count; i++) {
        write_interface(out, "MPI", &table->calls[i]);
        write_interface(out, "PMPI", &table->calls[i]);
    }
    dp_text_print(out, "  end interface\nend module\n");
}

/* The C functions */

/* What the arguments add to each part of one. */
struct binding {
    struct dp_text parameters, hidden_parameters, before, arguments, after;
};

static void pass_handle(struct binding *binding, const struct argument *argument, bool is_written)
{
    const char *name = argument->name, *type = argument->kind->name;
    if (argument->length) {
        dp_text_print(&binding->before, "    const int %s_length = %s;\n", name, argument->length);
        dp_text_print(&binding->before, "    HANDLES_FROM(MPI_%s, c_%s, %s, %s_length);\n", type, name, name,
                      name);
        dp_text_print(&binding->arguments, ", c_%s", name);
        if (is_written)
            dp_text_print(&binding->after, "    HANDLES_TO(%s, c_%s, %s_length);\n", name, name, name);
        dp_text_print(&binding->after, "    free(c_%s);\n", name);
    } else if (is_written) {
        const bool is_read = strcmp(argument->intent, "inout") == 0;
        dp_text_print(&binding->before, "    MPI_%s c_%s = HANDLE_FROM(MPI_%s, %s%s);\n", type, name, type,
                      is_read ? "*" : "0", is_read ? name : "");
        dp_text_print(&binding->arguments, ", &c_%s", name);
        dp_text_print(&binding->after, "    *%s = INTEGER_FROM(c_%s);\n", name, name);
    } else {
        dp_text_print(&binding->arguments, ", HANDLE_FROM(MPI_%s, *%s)", type, name);
    }
}

static void pass(struct binding *binding, const struct argument *argument)
{
    const char *name = argument->name;
    const bool is_written = strcmp(argument->intent, "in") != 0;
    dp_text_print(&binding->parameters, "%s *%s, ", argument->kind->c_type, name);
    switch (argument->kind->passing) {
    case AS_NUMBER:
        dp_text_print(&binding->arguments, ", %s%s", is_written ? "" : "*", name);
        break;
    case AS_IT_IS:
        dp_text_print(&binding->arguments, ", %s", name);
        break;
    case AS_HANDLE:
        pass_handle(binding, argument, is_written);
        break;
    case AS_INDEX:
        dp_text_print(&binding->before, "    *%s = MPI_UNDEFINED;\n", name);
        dp_text_print(&binding->arguments, ", %s", name);
        dp_text_print(&binding->after, "    *%s += *%s != MPI_UNDEFINED;\n", name, name);
        break;
    case AS_STRING:
        dp_text_print(&binding->hidden_parameters, ", size_t %s_length", name);
        dp_text_print(&binding->before, "    char c_%s[%s] = \"\";\n", name, argument->length);
        dp_text_print(&binding->arguments, ", c_%s", name);
        dp_text_print(&binding->after, "    pad(%s, %s_length, c_%s);\n", name, name, name);
        break;
    case THROUGH_FUNCTION:
        dp_text_print(&binding->arguments, ", %s(%s)", argument->kind->function, name);
        break;
    }
}

static const char *text_of(struct dp_text text)
{
    return text.length ? text.bytes : "";
}

static void write_binding(struct dp_text *out, const struct call *call)
{
    const struct dp_text empty = {.heap = out->heap};
    struct binding binding = {empty, empty, empty, empty, empty};
    EACH_ARGUMENT (argument, call) {
        if (argument->kind)
            pass(&binding, argument);
        else
            dp_text_print(&binding.arguments, ", %s", argument->name);
    }
    char *symbol = dp_copy_text(out->heap, call->name);
    symbol[0] = (char)tolower((unsigned char)symbol[0]);
    dp_text_print(out, "\nBINDING(void, %s, (%sint *ierror%s))\n{\n%s    *ierror = MPI_%s(%s);\n%s}\n",
                  symbol, text_of(binding.parameters), text_of(binding.hidden_parameters),
                  text_of(binding.before), call->name,
                  call->count ? binding.arguments.bytes + strlen(", ") : "", text_of(binding.after));
}

static void write_bindings(struct dp_text *out, const struct table *table)
{
    dp_text_print(out, "/* " NOTICE " */\n#include \"api/fortran/conversions.h\"\n");
    for (size_t i = 0; i < table->count; i++)
        write_binding(out, &table->calls[i]);
}

static bool generate(struct dp_heap *heap, const char *header_path, const char *table_path,
                     struct dp_error *error)
{
    struct dp_text c_header = {.heap = heap}, header = c_header, module = c_header, bindings = c_header;
    struct table table = {0};
    if (!dp_read_file(header_path, INT32_MAX, &c_header, error) ||
        !read_table(heap, table_path, &table, error))
        return false;
    write_header(&header, c_header.bytes);
    write_module(&module, &table);
    write_bindings(&bindings, &table);
    return dp_write_file("mpif.h", header.bytes, header.length, error) &&
           dp_write_file("mpi.f90", module.bytes, module.length, error) &&
           dp_write_file("bindings.c", bindings.bytes, bindings.length, error);
}

int main(int argc, char **argv)
{
    struct dp_heap heap;
    dp_heap_init(&heap);
    struct dp_error error;
    const bool is_done = argc == 3 ? generate(&heap, argv[1], argv[2], &error)
                                   : DP_FAIL(&error, "usage: generate MPI_H TABLE");
    if (!is_done)
        dp_say("%s", error.text);
    dp_heap_release(&heap);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
