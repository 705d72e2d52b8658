/* VeloC's own examples include the header by this path. */
#include "../veloc.hpp"
