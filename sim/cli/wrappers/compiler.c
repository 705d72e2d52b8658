/* doppelcc, doppelcxx and doppelfc: a compiler with Doppel's headers and libraries. The build gives each its
 * WRAPPER_NAME, SOURCE_SUFFIX, DEFAULT_COMPILER and the COMPILER_VARIABLE that overrides it, and says whether
 * it IS_FORTRAN. */
#include "cli/wrappers/wrapper.h"

#include "base/os/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The parts of a command line, in their order. */
enum part {
    COMPILER = 1 << 0,
    COMPILE_FLAGS = 1 << 1,
    SEARCH_FLAGS = 1 << 2,
    SANITIZER_FLAGS = 1 << 3,
    ARGUMENTS = 1 << 4,
    LINK_FLAGS = 1 << 5,

    TO_COMPILE = COMPILE_FLAGS | SANITIZER_FLAGS,
    TO_LINK = SEARCH_FLAGS | SANITIZER_FLAGS | LINK_FLAGS,
    EVERYTHING = COMPILER | TO_COMPILE | ARGUMENTS | TO_LINK,
};

/* What build systems ask of Open MPI's wrappers and of MPICH's, with one dash or two. */
static const struct query {
    const char *option;
    unsigned parts;
    const char *answer; /* in place of parts */
} queries[] = {
    {"-show", EVERYTHING, NULL},
    {"-showme", EVERYTHING, NULL},
    {"-showme:command", COMPILER, NULL},
    {"-showme:compile", TO_COMPILE, NULL},
    {"-showme:link", TO_LINK, NULL},
    {"-showme:version", 0, "Doppel " DOPPEL_VERSION},
    {"-compile-info", COMPILER | TO_COMPILE | ARGUMENTS, NULL},
    {"-compile_info", COMPILER | TO_COMPILE | ARGUMENTS, NULL},
    {"-link-info", EVERYTHING, NULL},
    {"-link_info", EVERYTHING, NULL},
};

struct request {
    const struct query *query; /* null to run the compiler */
    struct dp_words arguments; /* for the compiler */
    bool has_input, stops_before_linking, is_static;
};

static bool is_among(const char *word, const char *const *list)
{
    while (*list && strcmp(*list, word) != 0)
        list++;
    return *list != NULL;
}

#define IS_ONE_OF(word, ...) is_among(word, (const char *const[]){__VA_ARGS__, NULL})

static const struct query *find_query(const char *argument)
{
    const char *option = argument + (strncmp(argument, "--", 2) == 0);
    for (size_t i = 0; i < DP_COUNT_OF(queries); i++)
        if (strcmp(option, queries[i].option) == 0)
            return &queries[i];
    return NULL;
}

static struct request read_request(struct dp_heap *heap, char **arguments)
{
    struct request request = {0};
    for (const char *word; (word = *arguments++);) {
        const struct query *query = find_query(word);
        if (query) {
            request.query = query;
            continue;
        }
        request.has_input |= word[0] != '-' || word[1] == '\0' || word[1] == 'l';
        request.stops_before_linking |= IS_ONE_OF(word, "-c", "-S", "-E", "-M", "-MM", "-r", "-fsyntax-only");
        request.is_static |= IS_ONE_OF(word, "-static", "-static-pie");

        /* A makefile's -lmpi means ours, and would find another MPI's. */
        if (!IS_ONE_OF(word, "-lmpi", "-lmpich", "-lmpifort", "-lmpichfort", "-lmpi_mpifh"))
            dp_add_word(heap, &request.arguments, word);
        if (*arguments && IS_ONE_OF(word, "-o", "-x", "-I", "-J", "-L", "-D", "-isystem", "-Xlinker",
                                    "-Xassembler", "-Xpreprocessor"))
            dp_add_word(heap, &request.arguments, *arguments++);
    }
    return request;
}

/* With no input, as for a lone -v, our libraries would become the input, and the compiler would link them. */
static unsigned parts_for(const struct request *request)
{
    const unsigned parts = request->query ? request->query->parts : EVERYTHING;
    const bool links = !request->stops_before_linking && (request->has_input || request->query);
    return links ? parts : parts & ~(unsigned)(SEARCH_FLAGS | LINK_FLAGS);
}

static void add_all(struct dp_heap *heap, struct dp_words *command, struct dp_words words)
{
    for (size_t i = 0; i < words.count; i++)
        dp_add_word(heap, command, words.items[i]);
}

/* $CC is never read, since it often names this wrapper. */
static void add_compiler(struct dp_heap *heap, struct dp_words *command)
{
    const char *chosen = getenv(COMPILER_VARIABLE);
    add_all(heap, command, dp_split(heap, chosen ? chosen : "", " \t"));
    if (command->count == 0)
        dp_add_word(heap, command, DEFAULT_COMPILER);
}

/* libmpi_abi is always a direct dependency, for its entry stub. The others are only if they are used, so that
 * a plain MPI program runs on any library of the standard ABI. RUNPATH lets LD_LIBRARY_PATH choose one. */
static void add_link_flags(struct dp_heap *heap, struct dp_words *command, const char *prefix)
{
    add_all(heap, command, dp_split(heap, "-Wl,--enable-new-dtags -Xlinker -rpath -Xlinker", " "));
    dp_add_word(heap, command, dp_format(heap, "%s/lib", prefix));
    if (IS_FORTRAN)
        dp_add_word(heap, command, "-ldoppel-fortran");
    add_all(heap, command,
            dp_split(heap,
                     "-Wl,--push-state,--no-as-needed -lmpi_abi -Wl,--as-needed "
                     "-lveloc-client -lpvm3 -ldoppel -lm -Wl,--pop-state",
                     " "));
}

static struct dp_words compose(struct dp_heap *heap, const struct request *request, const char *prefix)
{
    const unsigned parts = parts_for(request);
    struct dp_words command = {0};
    if (parts & COMPILER)
        add_compiler(heap, &command);
    if (parts & COMPILE_FLAGS) {
        dp_add_word(heap, &command, dp_format(heap, "-I%s/include", prefix));
        add_all(heap, &command, dp_split(heap, DOPPEL_PROGRAM_FLAGS, " "));
    }
    if ((parts & COMPILE_FLAGS) && IS_FORTRAN) {
        dp_add_word(heap, &command, dp_format(heap, "-I%s/lib/doppel/fortran", prefix));
        /* With mpif.h, one call takes buffers of several types and has no interface to say so. */
        dp_add_word(heap, &command, "-fallow-argument-mismatch");
    }
    if (parts & SEARCH_FLAGS)
        dp_add_word(heap, &command, dp_format(heap, "-L%s/lib", prefix));
    if (parts & SANITIZER_FLAGS)
        add_all(heap, &command, dp_split(heap, DOPPEL_SANITIZER_FLAGS, " "));
    if (parts & ARGUMENTS)
        add_all(heap, &command, request->arguments);
    if (parts & LINK_FLAGS)
        add_link_flags(heap, &command, prefix);
    return command;
}

/* Under such a flag MPI_REAL or MPI_INTEGER would describe half of each item, and the results be wrong. */
static bool check_kinds(struct dp_heap *heap, struct dp_words words, struct dp_error *error)
{
    enum { LARGEST_FLAG_FILE = 16 << 20 };
    for (size_t i = 0; i < words.count; i++) {
        struct dp_text file = {.heap = heap};
        const bool is_file =
            words.items[i][0] == '@' && dp_read_file(words.items[i] + 1, LARGEST_FLAG_FILE, &file, error);
        const struct dp_words flags = dp_split(heap, is_file ? file.bytes : words.items[i], " \t\r\n\"'");
        for (size_t j = 0; j < flags.count; j++) {
            const char *flag = flags.items[j];
            if (dp_has_prefix(flag, "-fdefault-real-") || dp_has_prefix(flag, "-fdefault-integer-") ||
                dp_has_prefix(flag, "-freal-") || dp_has_prefix(flag, "-finteger-4-"))
                return DP_FAIL(
                    error,
                    "%s changes the default kinds, which MPI_INTEGER, MPI_REAL and the calls rely on; "
                    "declare the kinds in the source, as real(8) with MPI_REAL8",
                    flag);
        }
    }
    return true;
}

/* Quotes as both the shell and CMake can read: -I"a b", not "-Ia b". */
static void print_quoted(const char *word)
{
    if (*word && !strpbrk(word, " \t\n\"'`$\\&|;<>()*?[]{}#~!")) {
        fputs(word, stdout);
        return;
    }
    const int bare = word[0] == '-' && word[1] && strchr("ILD", word[1]) ? 2 : 0;
    printf("%.*s\"", bare, word);
    for (word += bare; *word; word++)
        printf("%s%c", strchr("\"`$\\", *word) ? "\\" : "", *word);
    putchar('"');
}

static void answer(const struct query *query, struct dp_words command)
{
    for (size_t i = 0; i < command.count; i++) {
        if (i > 0)
            putchar(' ');
        print_quoted(command.items[i]);
    }
    puts(query->answer ? query->answer : "");
}

static void print_help(void)
{
    puts("Usage: " WRAPPER_NAME " [ARGUMENTS OF THE COMPILER]\n\n"
         "Compiles and links a program with Doppel's headers and libraries. The program then runs simulated "
         "or\n"
         "live. " COMPILER_VARIABLE
         " names the compiler, with any leading words. The default is the one that built Doppel.\n\n"
         "  -show            Print the command, and run nothing\n"
         "  -showme:command  Print the compiler\n"
         "  -showme:compile  Print the flags for compiling\n"
         "  -showme:link     Print the flags for linking\n"
         "  -showme:version  Print Doppel's version\n\n"
         "Example:\n"
         "  " WRAPPER_NAME " -O2 -g app." SOURCE_SUFFIX " -o app");
}

bool dp_wrap(struct dp_heap *heap, char **arguments, struct dp_error *error)
{
    if (arguments[0] && !arguments[1] && strcmp(arguments[0], "--help") == 0) {
        print_help();
        return true;
    }
    const char *prefix = dp_find_prefix(heap, 1 /* bin */, error);
    if (!prefix)
        return false;
    const struct request request = read_request(heap, arguments);
    if (request.is_static && (parts_for(&request) & LINK_FLAGS))
        return DP_FAIL(error, "a program cannot be linked with -static: its realm is loaded when it starts");

    const struct dp_words command = compose(heap, &request, prefix);
    if (request.query) {
        answer(request.query, command);
        return true;
    }
    if (IS_FORTRAN && !check_kinds(heap, command, error))
        return false;
    /* Should the variable lead back to this wrapper, the second round takes the default. */
    unsetenv(COMPILER_VARIABLE);
    return dp_become(&command, error) ||
           DP_FAIL_WITHIN(error, "no compiler (%s chooses one)", COMPILER_VARIABLE);
}
