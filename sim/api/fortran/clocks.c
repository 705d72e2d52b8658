/* The two MPI calls that are functions in Fortran. */
#include "api/fortran/conversions.h"

BINDING(double, wtime, (void))
{
    return MPI_Wtime();
}

BINDING(double, wtick, (void))
{
    return MPI_Wtick();
}
