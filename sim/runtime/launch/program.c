#include "runtime/launch/program.h"

#include "realm/loader/names.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct elf {
    int file;
    ElfW(Ehdr) header;
};

static bool read_at(const struct elf *elf, uint64_t offset, void *bytes, size_t size)
{
    return pread(elf->file, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool read_segment(const struct elf *elf, size_t index, ElfW(Phdr) * segment)
{
    return index < elf->header.e_phnum &&
           read_at(elf, elf->header.e_phoff + index * sizeof *segment, segment, sizeof *segment);
}

static bool read_dynamic(const struct elf *elf, const ElfW(Phdr) * dynamic, size_t index, ElfW(Dyn) * entry)
{
    return (index + 1) * sizeof *entry <= dynamic->p_filesz &&
           read_at(elf, dynamic->p_offset + index * sizeof *entry, entry, sizeof *entry) &&
           entry->d_tag != DT_NULL;
}

static uint64_t offset_of_address(const struct elf *elf, uint64_t address)
{
    ElfW(Phdr) segment;
    for (size_t i = 0; read_segment(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return address - segment.p_vaddr + segment.p_offset;
    return 0;
}

static void note_library(struct dp_heap *heap, const char *name, struct dp_executable *executable)
{
    executable->links_doppel |= dp_library_is_among(name, DP_ENTRY_LIBRARIES);
    if (dp_library_is_among(name, DP_OTHER_MPI_LIBRARIES " libsimgrid.so*"))
        executable->other_mpi = dp_copy_text(heap, name);
}

static void read_libraries(struct dp_heap *heap, const struct elf *elf, const ElfW(Phdr) * dynamic,
                           struct dp_executable *executable)
{
    uint64_t strings = 0;
    ElfW(Dyn) entry;
    for (size_t i = 0; read_dynamic(elf, dynamic, i, &entry); i++) {
        if (entry.d_tag == DT_STRTAB)
            strings = offset_of_address(elf, entry.d_un.d_ptr);
        executable->has_rpath |= entry.d_tag == DT_RPATH;
    }
    for (size_t i = 0; read_dynamic(elf, dynamic, i, &entry); i++) {
        char name[256] = "";
        if (entry.d_tag == DT_NEEDED &&
            pread(elf->file, name, sizeof name - 1, (off_t)(strings + entry.d_un.d_val)) > 0)
            note_library(heap, basename(name), executable);
    }
}

/* Returns what is wrong with the file, or null. */
static const char *inspect(struct dp_heap *heap, int file, uint64_t size, struct dp_executable *executable)
{
    struct elf elf = {.file = file};
    const bool has_header = read_at(&elf, 0, &elf.header, sizeof elf.header);
    executable->is_script = memcmp(elf.header.e_ident, "#!", 2) == 0;
    if (executable->is_script)
        return NULL;
    if (memcmp(elf.header.e_ident, ELFMAG, SELFMAG) != 0)
        return "it is neither a compiled program nor a script that starts with #!";
    if (has_header && (elf.header.e_phentsize != sizeof(ElfW(Phdr)) || elf.header.e_entry == 0))
        return "it is not a program for this machine";

    ElfW(Phdr) segment;
    size_t count = 0;
    for (; has_header && read_segment(&elf, count, &segment); count++) {
        if (segment.p_type == PT_LOAD && segment.p_offset + segment.p_filesz > size)
            break;
        if (segment.p_type == PT_DYNAMIC)
            read_libraries(heap, &elf, &segment, executable);
    }
    return has_header && count == elf.header.e_phnum ? NULL : "the file is cut short";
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
    struct stat status;
    const char *flaw;
    int file = -1;
    const bool exists = stat(executable->path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        flaw = "it is not a file";
    else if (exists && access(executable->path, X_OK) != 0)
        flaw = "it is not executable";
    else if (!exists || (file = open(executable->path, O_RDONLY | O_CLOEXEC)) < 0)
        flaw = strerror(errno);
    else
        flaw = inspect(heap, file, (uint64_t)status.st_size, executable);
    if (file >= 0)
        close(file);
    executable->may_load_anything = !executable->links_doppel;
    return !flaw || DP_FAIL(error, "cannot run '%s': %s", name, flaw);
}
