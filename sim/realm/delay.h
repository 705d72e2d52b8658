/* Frames that a simulation holds back. Those behind one on its connection wait too, so nothing overtakes. */
#pragma once

enum { DP_DELAY_ANY = -1 };

struct dp_delay {
    int from, to; /* ranks, or DP_DELAY_ANY */
    int frame;    /* its place on the connection, from 1, or DP_DELAY_ANY */
    double seconds;
};
