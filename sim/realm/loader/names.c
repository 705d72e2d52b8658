#include "realm/loader/names.h"

#include "base/text/text.h"

#include <fnmatch.h>
#include <link.h>
#include <string.h>

bool dp_library_is_among(const char *name, const char *patterns)
{
    for (char pattern[DP_LONGEST_KEYWORD + 1]; dp_next_name(&patterns, pattern);)
        if (fnmatch(pattern, basename(name), 0) == 0)
            return true;
    return false;
}

static int note_other_mpi(struct dl_phdr_info *library, size_t size, void *found)
{
    (void)size;
    if (!dp_library_is_among(library->dlpi_name, DP_OTHER_MPI_LIBRARIES))
        return 0;
    *(const char **)found = basename(library->dlpi_name);
    return 1;
}

const char *dp_loaded_other_mpi(void)
{
    const char *found = NULL;
    dl_iterate_phdr(note_other_mpi, &found);
    return found;
}
