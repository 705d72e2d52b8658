/* The two functions that client_t::mem_protect takes, for an object that cereal can serialize. */
#pragma once

#include "../veloc.hpp"

#include <cereal/archives/binary.hpp>

namespace veloc
{
namespace cereal
{

/* Within namespace veloc, this one hides the library's. */
using namespace ::cereal;

template <class Object> client_t::serializer_t serializer(Object &object)
{
    return [&object](std::ostream &out) { BinaryOutputArchive{out}(object); };
}

template <class Object> client_t::deserializer_t deserializer(Object &object)
{
    return [&object](std::istream &in) {
        BinaryInputArchive{in}(object);
        return true; /* or it has thrown */
    };
}

} // namespace cereal
} // namespace veloc
