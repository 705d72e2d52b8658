/* What only C++ can say about its own runtime. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(hidden)

/* The exceptions that a thread is throwing or handling, as the Itanium C++ ABI lays them out. */
struct dp_cxx_exceptions {
    void *caught;
    unsigned uncaught;
};

struct dp_cxx_exceptions *dp_cxx_thread_exceptions(void);

/* Point cin at what `stdin` is now; and cout, cerr and clog at `stdout` and `stderr`. */
void dp_cxx_follow_stdin(void);
void dp_cxx_follow_output(void);

struct dp_cxx_variable {
    void *address;
    size_t size;
};

/* Where those streams keep their state. The last has no address. */
const struct dp_cxx_variable *dp_cxx_stream_variables(void);

/* As std::set_terminate. */
void (*dp_cxx_set_terminate(void (*handler)(void)))(void);

/* Prints what a C++ program does when it is terminated. */
void dp_cxx_explain_termination(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
