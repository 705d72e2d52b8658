/* The two functions that client_t::mem_protect takes, for an object that Boost.Serialization can serialize.
 */
#pragma once

#include "../veloc.hpp"

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>

namespace veloc
{
namespace boost
{

/* Within namespace veloc, this one hides the library's. */
using namespace ::boost;

template <class Object> client_t::serializer_t serializer(Object &object)
{
    return [&object](std::ostream &out) { archive::binary_oarchive{out} << object; };
}

template <class Object> client_t::deserializer_t deserializer(Object &object)
{
    return [&object](std::istream &in) {
        archive::binary_iarchive{in} >> object;
        return true; /* or it has thrown */
    };
}

} // namespace boost
} // namespace veloc
