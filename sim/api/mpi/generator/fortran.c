/* Fortran's binding: mpif.h from the constants of mpi.h, and from the table both the module's interfaces and
 * the C functions behind them, which use api/fortran/conversions.h. */
#include "api/mpi/generator/table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* How an argument gets from Fortran to C and back. */
enum passing {
    AS_NUMBER, /* by value, or by address if the call writes it */
    AS_IT_IS,
    AS_HANDLE,
    AS_INDEX,
    AS_STRING,
    AS_NULL, /* only C has it */
    THROUGH_FUNCTION,
};

struct form {
    const char *name;
    enum passing passing;
    const char *c_type;       /* that Fortran passes the address of */
    const char *fortran_type; /* null for a procedure */
    const char *shape;
    const char *function; /* of conversions.h */
};

/* gfortran's logicals are ints that hold 0 or 1. */
static const struct form forms[] = {
    {"Int", AS_NUMBER, "int", "integer", "", NULL},
    {"Ints", AS_IT_IS, "int", "integer", "(*)", NULL},
    {"Logical", AS_NUMBER, "int", "logical", "", NULL},
    {"Logicals", AS_IT_IS, "int", "logical", "(*)", NULL},
    {"Address", AS_NUMBER, "MPI_Aint", "integer(MPI_ADDRESS_KIND)", "", NULL},
    {"Addresses", AS_IT_IS, "MPI_Aint", "integer(MPI_ADDRESS_KIND)", "(*)", NULL},
    {"Index", AS_INDEX, "int", "integer", "", NULL},
    {"String", AS_STRING, "char", "character(*)", "", NULL},
    {"Buffer", THROUGH_FUNCTION, "void", "type(*)", "(*)", "buffer_from"},
    {"Status", THROUGH_FUNCTION, "int", "integer", "(MPI_STATUS_SIZE)", "status_from"},
    {"Statuses", THROUGH_FUNCTION, "int", "integer", "(MPI_STATUS_SIZE, *)", "status_from"},
    {"User_function", THROUGH_FUNCTION, "MPI_User_function", NULL, "", "operator_from"},
    {"Handle", AS_HANDLE, "int", "integer", "", NULL},
    {"Absent", AS_NULL, NULL, NULL, NULL, NULL},
};

/* An argument as Fortran sees it. */
struct dummy {
    const struct form *form; /* null if its kind has none */
    const char *name, *intent;
    const char *handle_type, *length; /* or null */
};

static struct dummy dummy_for(struct dp_heap *heap, const struct argument *argument)
{
    struct dummy dummy = {.name = argument->name,
                          .intent = strcmp(argument->intent, "reset") == 0 ? "out" : argument->intent};
    const char *field = field_of(heap, argument, FORTRAN);
    const struct dp_words words = dp_split(heap, field ? field : "", " ");
    for (size_t i = 0; words.count > 0 && i < DP_COUNT_OF(forms); i++)
        if (strcmp(words.items[0], forms[i].name) == 0)
            dummy.form = &forms[i];
    if (!dummy.form)
        return dummy;
    const bool is_handle = dummy.form->passing == AS_HANDLE;
    dummy.handle_type = is_handle ? words.items[1] : NULL;
    dummy.length = words.items[1 + is_handle];
    if (dummy.length && argument->unless)
        dummy.length =
            dp_format(heap, "%s ? 0 : %s", field_of(heap, argument->unless, FORTRAN), dummy.length);
    return dummy;
}

/* Of the calls that Fortran has, the first from `call` on, or null. */
static const struct call *next_call(const struct table *table, const struct call *call)
{
    for (; call != table->calls + table->count; call++)
        if (dp_is_among("fortran", call->flags))
            return call;
    return NULL;
}

bool check_fortran_forms(const struct table *table, struct dp_error *error)
{
    for (const struct call *call = next_call(table, table->calls); call; call = next_call(table, call + 1))
        EACH_ARGUMENT (argument, call)
            if (!dummy_for(table->heap, argument).form)
                return DP_FAIL(error, "%s: '%s %s' has no form in Fortran", call->name, argument->intent,
                               argument->kind_name);
    return true;
}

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

void write_fortran_header(struct dp_text *out, const struct table *table)
{
    dp_text_print(out, "! " NOTICE "\n");
    const struct dp_words lines = dp_split(out->heap, table->header, "\n");
    for (size_t i = 0; i < lines.count; i++)
        write_constant(out, lines.items[i]);
    dp_text_print(out, "%s", header_end);
}

/* The module */

static void declare(struct dp_text *out, const struct dummy *dummy)
{
    const struct form *form = dummy->form;
    if (!form->fortran_type) {
        dp_text_print(out, "      external :: %s\n", dummy->name);
        return;
    }
    if (strcmp(form->name, "Buffer") == 0)
        dp_text_print(out, "      !GCC$ ATTRIBUTES NO_ARG_CHECK :: %s\n", dummy->name);
    dp_text_print(out, "      %s", form->fortran_type);
    if (form->passing != THROUGH_FUNCTION) /* a sentinel may stand in for these */
        dp_text_print(out, ", intent(%s)", dummy->intent);
    dp_text_print(out, " :: %s%s\n", dummy->name,
                  form->passing == AS_HANDLE && dummy->length ? "(*)" : form->shape);
}

static void write_interface(struct dp_text *out, const char *prefix, const struct call *call)
{
    struct dp_text declarations = {.heap = out->heap};
    dp_text_print(out, "    subroutine %s_%s( &\n", prefix, call->name);
    EACH_ARGUMENT (argument, call) {
        const struct dummy dummy = dummy_for(out->heap, argument);
        DP_ASSERT(dummy.form);
        if (dummy.form->passing != AS_NULL) {
            dp_text_print(out, "        %s, &\n", dummy.name);
            declare(&declarations, &dummy);
        }
    }
    dp_text_print(out, "        ierror)\n      import\n      implicit none\n%s", text_of(declarations));
    dp_text_print(out, "      integer, intent(out) :: ierror\n    end subroutine\n");
}

void write_fortran_module(struct dp_text *out, const struct table *table)
{
    dp_text_print(out, "! " NOTICE "\nmodule mpi\n  implicit none\n  include 'mpif.h'\n  interface\n");
    for (const struct call *call = next_call(table, table->calls); call; call = next_call(table, call + 1)) {
        write_interface(out, "MPI", call);
        write_interface(out, "PMPI", call);
    }
    dp_text_print(out, "  end interface\nend module\n");
}

/* The C functions */

/* What the arguments add to each part of one. */
struct binding {
    struct dp_text parameters, hidden_parameters, before, arguments, after;
};

static void pass_handle(struct binding *binding, const struct dummy *dummy, bool is_written)
{
    const char *name = dummy->name, *type = dummy->handle_type;
    if (dummy->length) {
        dp_text_print(&binding->before, "    const int %s_length = %s;\n", name, dummy->length);
        dp_text_print(&binding->before, "    HANDLES_FROM(MPI_%s, c_%s, %s, %s_length);\n", type, name, name,
                      name);
        dp_text_print(&binding->arguments, ", c_%s", name);
        if (is_written)
            dp_text_print(&binding->after, "    HANDLES_TO(%s, c_%s, %s_length);\n", name, name, name);
        dp_text_print(&binding->after, "    free(c_%s);\n", name);
    } else if (is_written) {
        const bool is_read = strcmp(dummy->intent, "inout") == 0;
        dp_text_print(&binding->before, "    MPI_%s c_%s = HANDLE_FROM(MPI_%s, %s%s);\n", type, name, type,
                      is_read ? "*" : "0", is_read ? name : "");
        dp_text_print(&binding->arguments, ", &c_%s", name);
        dp_text_print(&binding->after, "    *%s = INTEGER_FROM(c_%s);\n", name, name);
    } else {
        dp_text_print(&binding->arguments, ", HANDLE_FROM(MPI_%s, *%s)", type, name);
    }
}

static void pass(struct binding *binding, const struct dummy *dummy)
{
    const char *name = dummy->name;
    const bool is_written = strcmp(dummy->intent, "in") != 0;
    if (dummy->form->passing != AS_NULL)
        dp_text_print(&binding->parameters, "%s *%s, ", dummy->form->c_type, name);
    switch (dummy->form->passing) {
    case AS_NUMBER:
        dp_text_print(&binding->arguments, ", %s%s", is_written ? "" : "*", name);
        break;
    case AS_IT_IS:
        dp_text_print(&binding->arguments, ", %s", name);
        break;
    case AS_HANDLE:
        pass_handle(binding, dummy, is_written);
        break;
    case AS_INDEX:
        dp_text_print(&binding->before, "    *%s = MPI_UNDEFINED;\n", name);
        dp_text_print(&binding->arguments, ", %s", name);
        dp_text_print(&binding->after, "    *%s += *%s != MPI_UNDEFINED;\n", name, name);
        break;
    case AS_STRING:
        dp_text_print(&binding->hidden_parameters, ", size_t %s_length", name);
        dp_text_print(&binding->before, "    char c_%s[%s] = \"\";\n", name, dummy->length);
        dp_text_print(&binding->arguments, ", c_%s", name);
        dp_text_print(&binding->after, "    pad(%s, %s_length, c_%s);\n", name, name, name);
        break;
    case AS_NULL:
        dp_text_print(&binding->arguments, ", NULL");
        break;
    case THROUGH_FUNCTION:
        dp_text_print(&binding->arguments, ", %s(%s)", dummy->form->function, name);
        break;
    }
}

static void write_binding(struct dp_text *out, const struct call *call)
{
    const struct dp_text empty = {.heap = out->heap};
    struct binding binding = {empty, empty, empty, empty, empty};
    EACH_ARGUMENT (argument, call) {
        const struct dummy dummy = dummy_for(out->heap, argument);
        DP_ASSERT(dummy.form);
        pass(&binding, &dummy);
    }
    char *symbol = dp_copy_text(out->heap, call->name);
    symbol[0] = (char)tolower((unsigned char)symbol[0]);
    dp_text_print(out, "\nBINDING(void, %s, (%sint *ierror%s))\n{\n%s    *ierror = MPI_%s(%s);\n%s}\n",
                  symbol, text_of(binding.parameters), text_of(binding.hidden_parameters),
                  text_of(binding.before), call->name,
                  call->count ? binding.arguments.bytes + strlen(", ") : "", text_of(binding.after));
}

void write_fortran_bindings(struct dp_text *out, const struct table *table)
{
    dp_text_print(out, "/* " NOTICE " */\n#include \"api/fortran/conversions.h\"\n");
    for (const struct call *call = next_call(table, table->calls); call; call = next_call(table, call + 1))
        write_binding(out, call);
}
