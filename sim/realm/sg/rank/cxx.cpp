#include "realm/sg/rank/cxx.h"

#include <cstdlib>
#include <cxxabi.h>
#include <ext/stdio_sync_filebuf.h>
#include <iostream>

namespace
{

using Buffer = __gnu_cxx::stdio_sync_filebuf<char>;

/* libstdc++ gave each standard stream a buffer of this type, and the program may hold on to its address. */
Buffer &buffer_of(const std::ios &stream)
{
    return *static_cast<Buffer *>(stream.rdbuf());
}

struct Buffers {
    Buffer &in = buffer_of(std::cin), &out = buffer_of(std::cout), &err = buffer_of(std::cerr);
};

/* As they were before any rank could replace one. */
const Buffers &standard_buffers()
{
    static const Buffers buffers;
    return buffers;
}

template <typename Variable> dp_cxx_variable place_of(Variable &variable)
{
    return {&variable, sizeof variable};
}

} // namespace

dp_cxx_exceptions *dp_cxx_thread_exceptions()
{
    return reinterpret_cast<dp_cxx_exceptions *>(abi::__cxa_get_globals());
}

void dp_cxx_follow_stdin()
{
    standard_buffers().in = Buffer(stdin);
}

void dp_cxx_follow_output()
{
    standard_buffers().out = Buffer(stdout);
    standard_buffers().err = Buffer(stderr);
}

const dp_cxx_variable *dp_cxx_stream_variables()
{
    static const dp_cxx_variable variables[] = {place_of(std::cin),
                                                place_of(std::cout),
                                                place_of(std::cerr),
                                                place_of(std::clog),
                                                place_of(standard_buffers().in),
                                                {}};
    return variables;
}

void (*dp_cxx_set_terminate(void (*handler)()))()
{
    return std::set_terminate(handler);
}

void dp_cxx_explain_termination()
{
    const std::type_info *type = abi::__cxa_current_exception_type();
    if (!type) {
        std::fputs("terminate called without an active exception\n", stderr);
        return;
    }
    char *name = abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr);
    std::fprintf(stderr, "terminate called after throwing an instance of '%s'\n", name ? name : type->name());
    std::free(name);
    try {
        throw;
    } catch (const std::exception &exception) {
        std::fprintf(stderr, "  what():  %s\n", exception.what());
    } catch (...) {
        /* Its type is all that is known. */
    }
}
