#include "runtime/launch/program.h"

#include "realm/loader/elf_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool inspect(struct dp_heap *heap, struct dp_executable *executable, struct dp_error *error)
{
    struct stat status;
    if (stat(executable->path, &status) != 0)
        return DP_FAIL_CODE(error, errno, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return DP_FAIL(error, "it is not a file");
    if (access(executable->path, X_OK) != 0)
        return DP_FAIL(error, "it is not executable");
    struct dp_elf_file file;
    const bool is_sound = dp_elf_file_open(&file, executable->path, error);
    executable->is_script = file.is_script;
    if (is_sound && !file.is_script) {
        const char *other_mpi = dp_elf_file_needs(&file, DP_OTHER_MPI_LIBRARIES " libsimgrid.so*");
        executable->other_mpi = other_mpi ? dp_copy_text(heap, basename(other_mpi)) : NULL;
        executable->links_doppel = dp_elf_file_needs(&file, DP_ENTRY_LIBRARIES) != NULL;
        executable->has_rpath = dp_object_tag(&file.object, DT_RPATH) != NULL;
    }
    executable->may_load_anything = !executable->links_doppel;
    dp_elf_file_close(&file);
    return is_sound;
}

static char *locate(struct dp_heap *heap, const char *name)
{
    if (strchr(name, '/'))
        return dp_copy_text(heap, name);
    const char *path = getenv("PATH");
    const struct dp_words directories = dp_split(heap, path ? path : "", ":");
    for (size_t i = 0; i < directories.count; i++) {
        char *candidate = dp_format(heap, "%s/%s", directories.items[i], name);
        struct stat status;
        if (stat(candidate, &status) == 0 && S_ISREG(status.st_mode) && access(candidate, X_OK) == 0)
            return candidate;
    }
    return dp_format(heap, "./%s", name);
}

bool dp_executable_find(struct dp_heap *heap, const char *name, struct dp_executable *executable,
                        struct dp_error *error)
{
    *executable = (struct dp_executable){.path = locate(heap, name)};
    return inspect(heap, executable, error) || DP_FAIL_WITHIN(error, "cannot run '%s'", name);
}
