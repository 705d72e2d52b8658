#include "cli/wrappers/wrapper.h"

#include "base/os/files.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *dp_find_prefix(struct dp_heap *heap, int depth, struct dp_error *error)
{
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program)) {
        dp_error_set(error, "cannot tell where Doppel is installed: /proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    char *directory = dp_directory_of(heap, program);
    while (depth-- > 0)
        directory = dp_directory_of(heap, directory);
    return directory;
}

void dp_add_word(struct dp_heap *heap, struct dp_words *words, const char *word)
{
    dp_words_add(heap, words, word, strlen(word));
}

bool dp_become(const struct dp_words *command, struct dp_error *error)
{
    execvp(command->items[0], command->items);
    return DP_FAIL(error, "cannot run '%s': %s", command->items[0], strerror(errno));
}

int main(int argc, char **argv)
{
    struct dp_heap heap;
    dp_heap_init(&heap);
    struct dp_error error;
    const bool succeeded = dp_wrap(&heap, argv + (argc > 0), &error) && dp_finish_printing(&error);
    if (!succeeded)
        dp_say("%s", error.text);
    dp_heap_release(&heap);
    return succeeded ? EXIT_SUCCESS : DP_EXIT_USAGE;
}
