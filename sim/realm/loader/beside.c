/* dlopen refuses an executable, and runs the constructors of what it accepts. So it is given a copy, in
 * memory, that passes for a library and whose only constructor, which runs first, holds all the others. */
#include "realm/loader/beside.h"

#include "base/os/files.h"
#include "realm/loader/elf_file.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A constructor takes no argument of ours. */
static struct {
    size_t index;
    struct dp_objects objects;
} arrival;

static void on_arrival(void)
{
    arrival.objects = dp_objects_adopt(arrival.index);
}

static bool check(const struct dp_elf_file *file, struct dp_error *error)
{
    if (file->is_script)
        return DP_FAIL(error, "it is a script");
    if (!dp_elf_file_needs(file, DP_ENTRY_LIBRARIES))
        return DP_FAIL(error, "it is not linked with Doppel; build it with doppelcc");
    if (file->header->e_type != ET_DYN)
        return DP_FAIL(error, "it is not position-independent; build it with -fPIE -pie");
    if (dp_object_header(&file->object, PT_TLS))
        return DP_FAIL(error, "it has thread-local variables, which only the first program may have");
    const char *sanitizer = dp_elf_file_needs(file, "libasan.so*");
    if (sanitizer && !dlopen(sanitizer, RTLD_LAZY | RTLD_NOLOAD))
        return DP_FAIL(error, "it needs %s, which only the first program can bring", sanitizer);

    static const int tags[] = {DT_FLAGS_1, DT_DEBUG, DT_INIT_ARRAY, DT_INIT_ARRAYSZ};
    for (size_t i = 0; i < DP_COUNT_OF(tags); i++)
        if (!dp_object_tag(&file->object, tags[i]))
            return DP_FAIL(error, "it is not an ordinary executable");
    return true;
}

/* The copy has no directory, so "$ORIGIN" becomes a name for the working directory that is as long. */
static bool replace_origin(struct dp_elf_file *file, int tag)
{
    static const char *const spellings[] = {"$ORIGIN", "${ORIGIN}"};
    char *search_path = dp_elf_file_text(file, dp_object_tag(&file->object, tag));
    bool was_there = false;
    for (size_t i = 0; search_path && i < DP_COUNT_OF(spellings); i++) {
        for (char *found; (found = strstr(search_path, spellings[i]));) {
            for (size_t j = 0; spellings[i][j]; j++)
                found[j] = j % 2 ? '/' : '.';
            was_there = true;
        }
    }
    return was_there;
}

/* The new table of constructors is the word that a debugger would use in a real executable. True if the copy
 * must be loaded from its directory. */
static bool disguise(struct dp_elf_file *file)
{
    const struct dp_object *object = &file->object;
    ElfW(Dyn) *flags = dp_object_tag(object, DT_FLAGS_1), *spare = dp_object_tag(object, DT_DEBUG);
    flags->d_un.d_val = (flags->d_un.d_val & ~(uintptr_t)DF_1_PIE) | DF_1_INITFIRST;
    spare->d_un.d_ptr = (uintptr_t)on_arrival;
    dp_object_tag(object, DT_INIT_ARRAY)->d_un.d_ptr = dp_object_header(object, PT_DYNAMIC)->p_vaddr +
                                                       ((uintptr_t)&spare->d_un - (uintptr_t)object->dynamic);
    dp_object_tag(object, DT_INIT_ARRAYSZ)->d_un.d_val = sizeof(uintptr_t);
    const bool runpath_needs_it = replace_origin(file, DT_RUNPATH);
    return replace_origin(file, DT_RPATH) || runpath_needs_it;
}

/* The descriptor stays open: the loader knows the copy by its name, and a debugger reads it there. */
static bool open_copy(const struct dp_elf_file *file, const char *path, struct dp_error *error)
{
    size_t size;
    const char *contents = elf_rawfile(file->elf, &size);
    const int copy = memfd_create("doppel-program", MFD_CLOEXEC);
    bool is_open = (copy >= 0 && dp_write_all(copy, contents, size)) ||
                   DP_FAIL(error, "cannot copy %s: %s", path, strerror(errno));
    if (is_open) {
        const struct dp_objects before = dp_loaded_objects();
        arrival.index = before.count;
        dp_free(before.items);
        char *name = dp_format(NULL, "/proc/%d/fd/%d", getpid(), copy);
        void *scope = dlopen(name, RTLD_NOW);
        dp_free(name);
        arrival.objects.scope = scope;
        is_open = scope || DP_FAIL(error, "%s", dlerror());
    }
    if (!is_open && copy >= 0)
        close(copy);
    return is_open;
}

static bool open_copy_in_its_directory(const struct dp_elf_file *file, const char *path,
                                       struct dp_error *error)
{
    const int previous = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    char *real = realpath(path, NULL);
    bool is_open = (previous >= 0 && real && chdir(dirname(real)) == 0) ||
                   DP_FAIL(error, "cannot enter its directory: %s", strerror(errno));
    is_open = is_open && open_copy(file, path, error);
    if (previous >= 0 && fchdir(previous) != 0)
        is_open = DP_FAIL(error, "cannot return to the working directory: %s", strerror(errno));
    if (previous >= 0)
        close(previous);
    free(real);
    return is_open;
}

static bool load(struct dp_elf_file *file, const char *path, struct dp_further_executable *executable,
                 struct dp_error *error)
{
    const uintptr_t constructors = dp_object_value(&file->object, DT_INIT_ARRAY);
    const size_t constructor_count = dp_object_value(&file->object, DT_INIT_ARRAYSZ) / sizeof(uintptr_t);
    if (!(disguise(file) ? open_copy_in_its_directory : open_copy)(file, path, error))
        return false;

    executable->objects = arrival.objects;
    struct dp_object *object = &executable->objects.items[executable->objects.count - 1];
    executable->entry = (void (*)(void))(object->base + file->header->e_entry);
    object->constructor_count = constructor_count;
    return dp_object_write(object, (uintptr_t)&dp_object_tag(object, DT_INIT_ARRAY)->d_un, constructors) ||
           DP_FAIL(error, "cannot restore its constructors: %s", strerror(errno));
}

bool dp_load_beside(const char *path, struct dp_further_executable *executable, struct dp_error *error)
{
    struct dp_elf_file file;
    const bool is_loaded =
        dp_elf_file_open(&file, path, error) && check(&file, error) && load(&file, path, executable, error);
    dp_elf_file_close(&file);
    return is_loaded;
}
