/* VELOC_Mem_protect for Fortran. It is called with a descriptor of the program's variable itself: a Fortran
 * procedure in between could be handed a temporary copy. */
#include <ISO_Fortran_binding.h>
#include <stdio.h>
#include <veloc.h>

void doppel_fortran_protect(const int *id, const CFI_cdesc_t *variable, int *status);

/* Counts the elements. Returns why they cannot be protected, or null. */
static const char *measure(const CFI_cdesc_t *variable, size_t *count)
{
    if (!variable->base_addr)
        return "is not allocated or associated";
    const char *flaw = NULL;
    *count = 1;
    for (int i = 0; i < variable->rank; i++) {
        const CFI_dim_t *dimension = &variable->dim[i];
        if (dimension->extent == -1 && i == variable->rank - 1)
            return "is an array of unknown size";
        if (dimension->extent > 1 && dimension->sm != (CFI_index_t)(*count * variable->elem_len))
            flaw = "is not contiguous";
        *count *= dimension->extent > 0 ? (size_t)dimension->extent : 0;
    }
    return *count > 0 ? flaw : NULL;
}

void doppel_fortran_protect(const int *id, const CFI_cdesc_t *variable, int *status)
{
    size_t count;
    const char *flaw = measure(variable, &count);
    if (flaw)
        fprintf(stderr, "doppel: VELOC_Mem_protect: region %d %s\n", *id, flaw);
    *status = flaw ? VELOC_FAILURE : VELOC_Mem_protect(*id, variable->base_addr, count, variable->elem_len);
}
