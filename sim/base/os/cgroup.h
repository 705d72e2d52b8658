/* The limits that control groups, of version 1 or 2, put on this process. A group's ancestors limit it too.
 */
#pragma once

/* `root` is put before /proc and /sys, and is "" except in tests. Both are infinite without a limit. */

/* How many processors' worth of time the CPU quota allows. */
double dp_cgroup_processors(const char *root);

/* The bytes that are left under the memory limit. */
double dp_cgroup_memory_left(const char *root);
