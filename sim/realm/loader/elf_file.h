/* An executable's file, read with libelf. */
#pragma once

#include "realm/loader/objects.h"

#include <libelf.h>

/* All of it lies in a private mapping of the file, which may be written to. */
struct dp_elf_file {
    Elf *elf;
    bool is_script; /* and then there is nothing more */
    const ElfW(Ehdr) * header;
    struct dp_object object; /* its program headers and its dynamic section, which may be empty */
    Elf_Data *strings;       /* of the dynamic section, or null */
};

/* Fails unless it is a script, or a whole program for this machine. Close it either way. */
bool dp_elf_file_open(struct dp_elf_file *file, const char *path, struct dp_error *error);
void dp_elf_file_close(struct dp_elf_file *file);

/* The text that an entry of the dynamic section names, or null. The entry may be null. */
char *dp_elf_file_text(const struct dp_elf_file *file, const ElfW(Dyn) * entry);

/* The first library that it needs and that matches one of the shell patterns, or null. */
const char *dp_elf_file_needs(const struct dp_elf_file *file, const char *patterns);
