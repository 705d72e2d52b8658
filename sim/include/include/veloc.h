/* Fugaku's guide to VeloC has programs include the header by this path. */
#include "../veloc.h"
