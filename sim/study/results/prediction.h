/* Daly's model, fed with what a point's runs measured: their work, their interval and their costs. */
#pragma once

#include "study/results/verdict.h"

struct dp_prediction {
    bool applies;
    double makespan;
    double interval, best_interval; /* of work between checkpoints; zero if there were none */
};

/* It applies only where the makespan is what is minimised. */
struct dp_prediction dp_predict(const struct dp_verdict *verdict, size_t point);
