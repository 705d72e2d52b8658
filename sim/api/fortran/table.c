#include "api/fortran/table.h"

#include "base/os/files.h"

#include <stdint.h>
#include <string.h>

#define HANDLE(name)                                \
    {                                               \
        name, AS_HANDLE, "int", "integer", "", NULL \
    }

/* gfortran's logicals are ints that hold 0 or 1. */
static const struct kind kinds[] = {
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
    {"Operator", THROUGH_FUNCTION, "MPI_User_function", NULL, "", "operator_from"},
    HANDLE("Comm"),
    HANDLE("Datatype"),
    HANDLE("Errhandler"),
    HANDLE("Group"),
    HANDLE("Info"),
    HANDLE("Op"),
    HANDLE("Request"),
    HANDLE("Win"),
};

static bool read_argument(struct dp_heap *heap, const char *text, struct argument *argument,
                          struct dp_error *error)
{
    const struct dp_words words = dp_split(heap, text, " []");
    const bool has_intent =
        words.count > 0 && (strcmp(words.items[0], "out") == 0 || strcmp(words.items[0], "inout") == 0);
    if (words.count < 2u + has_intent)
        return DP_FAIL(error, "'%s' is not an argument", text);
    char **rest = words.items + has_intent;
    *argument =
        (struct argument){.name = rest[1], .intent = has_intent ? words.items[0] : "in", .length = rest[2]};
    for (size_t i = 0; i < DP_COUNT_OF(kinds); i++)
        if (strcmp(rest[0], kinds[i].name) == 0)
            argument->kind = &kinds[i];
    return argument->kind || strcmp(rest[0], "=") == 0 || DP_FAIL(error, "'%s' is not a kind", rest[0]);
}

static bool read_line(struct dp_heap *heap, char *line, struct table *table, struct dp_error *error)
{
    char *colon = line[0] == ' ' ? NULL : strchr(line, ':');
    if (colon) {
        *colon = '\0';
        DP_APPEND(heap, table->calls, table->count, (struct call){.name = line});
        line = colon + 1;
    } else if (line[0] != ' ' || table->count == 0) {
        return DP_FAIL(error, "'%s' does not start a call", line);
    }
    struct call *call = &table->calls[table->count - 1];
    const struct dp_words pieces = dp_split(heap, line, ",");
    for (size_t i = 0; i < pieces.count; i++) {
        struct argument argument;
        if (!read_argument(heap, pieces.items[i], &argument, error))
            return DP_FAIL_WITHIN(error, "%s", call->name);
        DP_APPEND(heap, call->arguments, call->count, argument);
    }
    return true;
}

bool read_table(struct dp_heap *heap, const char *path, struct table *table, struct dp_error *error)
{
    struct dp_text text = {.heap = heap};
    if (!dp_read_file(path, INT32_MAX, &text, error))
        return false;
    const struct dp_words lines = dp_split(heap, text.bytes, "\n");
    for (size_t i = 0; i < lines.count; i++)
        if (lines.items[i][0] != '#' && !read_line(heap, lines.items[i], table, error))
            return DP_FAIL_WITHIN(error, "%s", path);
    return true;
}
