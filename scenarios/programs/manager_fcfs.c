/* A resource manager that serves requests first come, first served.
 *
 *     manager_fcfs PROGRAM [ARGUMENTS] */
#include "manager.h"

static int choose_oldest(const struct manager *manager)
{
    return manager->queue[0].count <= count_free_hosts(manager) ? 0 : -1;
}

int main(int argc, char **argv)
{
    return manage(argc, argv, choose_oldest);
}
