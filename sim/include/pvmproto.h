/* Where PVM 3.4 keeps a resource manager's tags. */
#include <pvmsdpro.h>
