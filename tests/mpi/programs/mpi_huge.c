/* One very long message from rank 0 to rank 1, and back with gaps. Usage: mpi_huge [MEBIBYTES] */
#include "messaging_rig.h"

enum { WORDS_PER_MEBIBYTE = (1 << 20) / sizeof(uint64_t) };

/* Each mebibyte of the message is followed by a word of gap. */
static MPI_Datatype with_gaps(int mebibytes)
{
    MPI_Datatype type;
    MPI_Type_vector(mebibytes, WORDS_PER_MEBIBYTE, WORDS_PER_MEBIBYTE + 1, MPI_UINT64_T, &type);
    MPI_Type_commit(&type);
    return type;
}

static void there_and_back(int mebibytes)
{
    const int count = mebibytes * WORDS_PER_MEBIBYTE;
    uint64_t *words = zeroed(((size_t)count + (size_t)mebibytes) * sizeof *words);
    if (rank == 0) {
        MPI_Datatype type = with_gaps(mebibytes);
        for (int i = 0; i < count; i++)
            words[i] = (uint64_t)i + 1;
        MPI_Send(words, count, MPI_UINT64_T, 1, 0, WORLD);
        MPI_Recv(words, 1, type, 1, 0, WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < count; i++)
            EXPECT(words[i + i / WORDS_PER_MEBIBYTE] == ~((uint64_t)i + 1));
        MPI_Type_free(&type);
    } else {
        MPI_Status status;
        int received;
        MPI_Recv(words, count, MPI_UINT64_T, 0, 0, WORLD, &status);
        MPI_Get_count(&status, MPI_UINT64_T, &received);
        EXPECT(received == count);
        for (int i = 0; i < count; i++)
            words[i] = ~words[i];
        MPI_Send(words, count, MPI_UINT64_T, 0, 0, WORLD);
    }
    free(words);
}

int main(int argc, char **argv)
{
    begin(&argc, &argv);
    if (rank < 2)
        there_and_back(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 12);
    return end();
}
