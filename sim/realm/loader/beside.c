/* dlopen refuses an executable, and runs the constructors of what it accepts. So it is given a copy, in
 * memory, that passes for a library and whose only constructor, which runs first, holds all the others. */
#include "realm/loader/beside.h"

#include "base/os/files.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct file {
    struct dp_text contents;
    const ElfW(Ehdr) * header;
    struct dp_object object; /* its headers and dynamic section, as they lie in `contents` */
    bool needs_its_directory;
};

/* A constructor takes no argument of ours. */
static struct {
    size_t index;
    struct dp_objects objects;
} arrival;

static void on_arrival(void)
{
    arrival.objects = dp_objects_adopt(arrival.index);
}

/* Null unless the file holds all of it. */
static void *part_at(const struct file *file, size_t offset, size_t size, size_t alignment)
{
    const size_t length = file->contents.length;
    return offset <= length && size <= length - offset && offset % alignment == 0
               ? file->contents.bytes + offset
               : NULL;
}

static bool find_headers(struct file *file, struct dp_error *error)
{
    if (strncmp(file->contents.bytes, "#!", 2) == 0)
        return DP_FAIL(error, "it is a script");
    const ElfW(Ehdr) *header = file->header = part_at(file, 0, sizeof *header, 1);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phentsize != sizeof(ElfW(Phdr)))
        return DP_FAIL(error, "it is not a program for this machine");

    struct dp_object *object = &file->object;
    object->header_count = header->e_phnum;
    object->headers = part_at(file, header->e_phoff, header->e_phnum * sizeof(ElfW(Phdr)), sizeof(uintptr_t));
    bool is_whole = object->headers != NULL;
    for (size_t i = 0; is_whole && i < object->header_count; i++)
        is_whole = part_at(file, object->headers[i].p_offset, object->headers[i].p_filesz, 1) != NULL;
    if (!is_whole)
        return DP_FAIL(error, "the file is cut short");

    const ElfW(Phdr) *dynamic = dp_object_header(object, PT_DYNAMIC);
    const size_t count = dynamic ? dynamic->p_filesz / sizeof(ElfW(Dyn)) : 0;
    object->dynamic = count ? part_at(file, dynamic->p_offset, dynamic->p_filesz, sizeof(uintptr_t)) : NULL;
    return (object->dynamic && object->dynamic[count - 1].d_tag == DT_NULL) ||
           DP_FAIL(error, "it is not linked with Doppel; build it with doppelcc");
}

/* The text that `entry` names, or null. */
static char *text_of(const struct file *file, const ElfW(Dyn) * entry)
{
    const uintptr_t address = dp_object_value(&file->object, DT_STRTAB) + entry->d_un.d_val;
    for (size_t i = 0; i < file->object.header_count; i++) {
        const ElfW(Phdr) *segment = &file->object.headers[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return file->contents.bytes + segment->p_offset + (address - segment->p_vaddr);
    }
    return NULL;
}

static const char *needed_library(const struct file *file, const char *patterns)
{
    for (const ElfW(Dyn) *entry = file->object.dynamic; entry->d_tag != DT_NULL; entry++) {
        const char *path = entry->d_tag == DT_NEEDED ? text_of(file, entry) : NULL;
        if (path && dp_library_is_among(path, patterns))
            return path;
    }
    return NULL;
}

static bool check(const struct file *file, struct dp_error *error)
{
    if (!needed_library(file, DP_ENTRY_LIBRARIES))
        return DP_FAIL(error, "it is not linked with Doppel; build it with doppelcc");
    if (file->header->e_type != ET_DYN)
        return DP_FAIL(error, "it is not position-independent; build it with -fPIE -pie");
    if (dp_object_header(&file->object, PT_TLS))
        return DP_FAIL(error, "it has thread-local variables, which only the first program may have");
    const char *sanitizer = needed_library(file, "libasan.so*");
    if (sanitizer && !dlopen(sanitizer, RTLD_LAZY | RTLD_NOLOAD))
        return DP_FAIL(error, "it needs %s, which only the first program can bring", sanitizer);

    static const int tags[] = {DT_FLAGS_1, DT_DEBUG, DT_INIT_ARRAY, DT_INIT_ARRAYSZ};
    for (size_t i = 0; i < DP_COUNT_OF(tags); i++)
        if (!dp_object_tag(&file->object, tags[i]))
            return DP_FAIL(error, "it is not an ordinary executable");
    return true;
}

/* The copy has no directory, so "$ORIGIN" becomes a name for the working directory that is as long. */
static void replace_origin(struct file *file, int tag)
{
    static const char *const spellings[] = {"$ORIGIN", "${ORIGIN}"};
    const ElfW(Dyn) *entry = dp_object_tag(&file->object, tag);
    char *search_path = entry ? text_of(file, entry) : NULL;
    for (size_t i = 0; search_path && i < DP_COUNT_OF(spellings); i++) {
        for (char *found; (found = strstr(search_path, spellings[i]));) {
            for (size_t j = 0; spellings[i][j]; j++)
                found[j] = j % 2 ? '/' : '.';
            file->needs_its_directory = true;
        }
    }
}

/* The new table of constructors is the word that a debugger would use in a real executable. */
static void disguise(struct file *file)
{
    const struct dp_object *object = &file->object;
    ElfW(Dyn) *flags = dp_object_tag(object, DT_FLAGS_1), *spare = dp_object_tag(object, DT_DEBUG);
    flags->d_un.d_val = (flags->d_un.d_val & ~(uintptr_t)DF_1_PIE) | DF_1_INITFIRST;
    spare->d_un.d_ptr = (uintptr_t)on_arrival;
    dp_object_tag(object, DT_INIT_ARRAY)->d_un.d_ptr = dp_object_header(object, PT_DYNAMIC)->p_vaddr +
                                                       ((uintptr_t)&spare->d_un - (uintptr_t)object->dynamic);
    dp_object_tag(object, DT_INIT_ARRAYSZ)->d_un.d_val = sizeof(uintptr_t);
    replace_origin(file, DT_RUNPATH);
    replace_origin(file, DT_RPATH);
}

/* The descriptor stays open: the loader knows the copy by its name, and a debugger reads it there. */
static bool open_copy(const struct file *file, const char *path, struct dp_error *error)
{
    const int copy = memfd_create("doppel-program", MFD_CLOEXEC);
    bool is_open = (copy >= 0 && dp_write_all(copy, file->contents.bytes, file->contents.length)) ||
                   DP_FAIL(error, "cannot copy %s: %s", path, strerror(errno));
    if (is_open) {
        const struct dp_objects before = dp_loaded_objects();
        arrival.index = before.count;
        dp_free(before.items);
        void *scope = dlopen(dp_format(file->contents.heap, "/proc/%d/fd/%d", getpid(), copy), RTLD_NOW);
        arrival.objects.scope = scope;
        is_open = scope || DP_FAIL(error, "%s", dlerror());
    }
    if (!is_open && copy >= 0)
        close(copy);
    return is_open;
}

static bool open_copy_in_its_directory(const struct file *file, const char *path, struct dp_error *error)
{
    const int previous = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    char *real = realpath(path, NULL);
    bool is_open = (previous >= 0 && real && chdir(dp_directory_of(file->contents.heap, real)) == 0) ||
                   DP_FAIL(error, "cannot enter its directory: %s", strerror(errno));
    is_open = is_open && open_copy(file, path, error);
    if (previous >= 0 && fchdir(previous) != 0)
        is_open = DP_FAIL(error, "cannot return to the working directory: %s", strerror(errno));
    if (previous >= 0)
        close(previous);
    free(real);
    return is_open;
}

static bool load(struct file *file, const char *path, struct dp_further_executable *executable,
                 struct dp_error *error)
{
    const uintptr_t constructors = dp_object_value(&file->object, DT_INIT_ARRAY);
    const size_t constructor_count = dp_object_value(&file->object, DT_INIT_ARRAYSZ) / sizeof(uintptr_t);
    disguise(file);
    if (!(file->needs_its_directory ? open_copy_in_its_directory : open_copy)(file, path, error))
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
    struct dp_heap heap;
    dp_heap_init(&heap);
    struct file file = {.contents.heap = &heap};
    const bool is_loaded = dp_read_file(path, INT32_MAX, &file.contents, error) &&
                           find_headers(&file, error) && check(&file, error) &&
                           load(&file, path, executable, error);
    dp_heap_release(&heap);
    return is_loaded;
}
