/* leaky RESTARTS: takes every kind of resource, gives none back, and is killed. */
#include "support/doomed.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { SIZE = 16 * 1024 };

static char large[64 * SIZE], stream_buffer[BUFSIZ];
static int lives;
static void *volatile last;

static char *fill(void *block)
{
    char *text = last = memset(block, 'x', SIZE);
    text[SIZE - 1] = '\0';
    return text;
}

static void take_memory(void)
{
    void *aligned;
    char *text = fill(malloc(SIZE)), *line = malloc(1);
    size_t capacity = 1;
    fill(realloc(calloc(1, 1), SIZE));
    fill(aligned_alloc(64, SIZE));
    if (posix_memalign(&aligned, 64, SIZE) != 0 || asprintf(&text, "%s", fill(aligned)) < 0)
        exit(1);
    last = strdup(text);

    FILE *source = fmemopen(text, SIZE, "r");
    if (getline(&line, &capacity, source) < 0)
        exit(1);
    fclose(source);

    char *pages = mmap(NULL, 16 * SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(fill(pages) + 4 * SIZE, 4 * SIZE);
    setenv("LEAKED", text, 1);
}

static void take_descriptors(void)
{
    int ends[2];
    FILE *log = fopen("log", "a");
    setvbuf(log, stream_buffer, _IOFBF, sizeof stream_buffer);
    fputs("unflushed\n", log);
    last = fdopen(dup(open("/dev/null", O_RDONLY)), "r");
    last = opendir(".");
    if (pipe(ends) != 0)
        exit(1);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (lives++ != 0 || large[sizeof large / 2] != 0 || getenv("LEAKED"))
        return 3;
    fill(large + sizeof large / 2);

    /* libc keeps what this allocates, for every later life. */
    last = localtime(&(time_t){0});
    take_memory();
    take_descriptors();
    live_and_die(atoi(argv[1]));
    return MPI_Finalize();
}
