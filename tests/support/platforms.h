/* Small platforms whose answers can be worked out by hand. */
#pragma once

#include "support/harness.h"

#include <stdlib.h>
#include <string.h>

#define ON_PLATFORM "doppel run --compute declared --platform p.xml "

#define LATENCY 100e-6
#define BANDWIDTH 100e6
#define HOST_A "<host id='a' speed='1Gf'/>"
#define HOST_B "<host id='b' speed='1Gf'/>"
#define LINK(more) "<link id='l' bandwidth='100MBps' latency='100us' sharing_policy='SPLITDUPLEX' " more "/>"
/* Its route too. It follows the profile l.txt. */
#define FAILING_LINK                                                                                        \
    "<link id='l' bandwidth='100MBps' latency='100us' sharing_policy='FATPIPE' state_file='l.txt'/><route " \
    "src='a' dst='b'><link_ctn id='l'/></route>"
#define ROUTE "<route src='a' dst='b'><link_ctn id='l' direction='UP'/></route>"
#define PAIR HOST_A HOST_B LINK("") ROUTE

/* Each writes p.xml. */
static inline void write_platform(const char *body)
{
    write_file("p.xml", text("<?xml version='1.0'?>\n"
                             "<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n"
                             "<platform version='4.1'>%s</platform>\n",
                             body));
}

static inline void write_zone(const char *body)
{
    write_platform(text("<zone id='z' routing='Full'>%s</zone>", body));
}

/* Each host has a link of its own, and a route crosses two. */
static inline void write_cluster(int hosts, const char *properties)
{
    write_platform(
        text("<cluster id='c' prefix='n' suffix='' radical='0-%d' speed='1Gf' bw='100MBps' lat='50us'>"
             "%s</cluster>",
             hosts - 1, properties));
}

/* The number that a successful run printed after `name`. */
static inline double figure(struct result result, const char *name)
{
    assert_status(result, 0);
    const char *label = text("%s ", name);
    assert_contains(result.out, label);
    return atof(strstr(result.out, label) + strlen(label));
}
