/* The loader links a further program as a library of the first. This links it as it would be on its own. */
#pragma once

#include "realm/sg/rank/imports.h"

#pragma GCC visibility push(hidden)

/* An executable's code expects some variables of its libraries, such as `stdout`, among its own data. The
 * libraries were already told of another place, so each such variable moves in while one of its
 * ranks runs. */
struct dp_loans {
    struct dp_loan *items;
    size_t count;
};

/* Points what is bound to another program's definition at this program's own. `fresh` are the imports of the
 * objects that no other program uses. */
bool dp_link_apart(const struct dp_imports *imports, const struct dp_imports *fresh,
                   const struct dp_imports *first_program, struct dp_error *error);

bool dp_loans_arrange(struct dp_loans *loans, const struct dp_imports *imports, struct dp_heap *heap,
                      struct dp_error *error);
void dp_loans_take(const struct dp_loans *loans);
void dp_loans_return(const struct dp_loans *loans);

#pragma GCC visibility pop
