#include "message/datatype.h"

#include <stdalign.h>

#define DEFINE_SCALAR(name, c_type)         \
    const struct dp_type dp_type_##name = { \
        .size = sizeof(c_type),             \
        .extent = sizeof(c_type),           \
        .true_extent = sizeof(c_type),      \
        .is_dense = true,                   \
        .is_run = true,                     \
        .id = DP_UNIT_##name,               \
        .unit = &dp_type_##name,            \
        .alignment = alignof(c_type),       \
        .scalars = 1,                       \
    };
DP_SCALARS(DEFINE_SCALAR)

#define DEFINE_PAIR(name, value_name, value_type, location_name, location_type)             \
    struct name {                                                                           \
        value_type value;                                                                   \
        location_type location;                                                             \
    };                                                                                      \
    static const struct dp_part parts_of_##name[] = {                                       \
        {0, 1, &dp_type_##value_name, 0},                                                   \
        {offsetof(struct name, location), 1, &dp_type_##location_name, sizeof(value_type)}, \
    };                                                                                      \
    const struct dp_type dp_type_##name = {                                                 \
        .size = sizeof(value_type) + sizeof(location_type),                                 \
        .extent = sizeof(struct name),                                                      \
        .true_extent = offsetof(struct name, location) + sizeof(location_type),             \
        .is_dense = sizeof(struct name) == sizeof(value_type) + sizeof(location_type),      \
        .is_run = offsetof(struct name, location) == sizeof(value_type),                    \
        .id = DP_UNIT_##name,                                                               \
        .unit = &dp_type_##name,                                                            \
        .alignment = alignof(struct name),                                                  \
        .scalars = 2,                                                                       \
        .rounds = 1,                                                                        \
        .parts = parts_of_##name,                                                           \
        .part_count = 2,                                                                    \
        .depth = 1,                                                                         \
    };
DP_PAIRS(DEFINE_PAIR)

const struct dp_type dp_type_lower_mark = {
    .is_dense = true, .is_run = true, .has_lower_mark = true, .alignment = 1};
const struct dp_type dp_type_upper_mark = {
    .is_dense = true, .is_run = true, .has_upper_mark = true, .alignment = 1};
