/* The checks, message types and payloads that the cases of the native interface share. */
#pragma once

#include <doppel/doppel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define FAILS(call, expected, cause) \
    CHECK((call) == (expected) && strstr(doppel_last_error()->text, cause) != NULL)

enum { PATIENCE = 60, LARGE = 5 << 20 };

static doppel_type *number, *blob, *nothing;
static int rank;

struct blob {
    size_t size;
    uint8_t *bytes;
};

static void check(bool holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "rank %d, line %d: %s; last error: %s\n", rank, line, condition,
                doppel_last_error()->text);
        exit(EXIT_FAILURE);
    }
}

static doppel_socket *task(int id)
{
    return doppel_connect_task(id);
}

static struct doppel_message *take(doppel_type *type, doppel_socket *from)
{
    struct doppel_message *message;
    CHECK(doppel_receive(type, from, PATIENCE, &message) == 0);
    return message;
}

static void send_number(doppel_socket *to, int value)
{
    CHECK(doppel_send(to, number, &value) == 0);
}

static int number_in(struct doppel_message *message)
{
    const int value = *(int *)message->payload;
    doppel_release(message);
    return value;
}

static void meet(int other)
{
    CHECK(doppel_send(task(other), nothing, NULL) == 0);
    doppel_release(take(nothing, task(other)));
}

static struct blob pattern(size_t size)
{
    struct blob result = {size, malloc(size + 1)};
    for (size_t i = 0; i < size; i++)
        result.bytes[i] = (uint8_t)(i % 251);
    return result;
}

struct point {
    char tag;
    double weight;
    char *label;
};

struct sample {
    int8_t small;
    char *name, *absent;
    uint16_t grid[2][3];
    int count;
    struct point *points, ends[2];
    char **words;
};

static doppel_type *declare_sample(void)
{
    return doppel_declare("sample", 3,
                          "int8_t small; string name, absent; uint16_t grid[2][3]; int count;"
                          "struct { char tag; double weight; string label; } points[count], ends[2];"
                          "string words[count]",
                          sizeof(struct sample));
}

static void send_sample(doppel_socket *to)
{
    struct point points[] = {{'a', 0.5, "first"}, {'b', -2, ""}};
    char *words[] = {"one", NULL};
    const struct sample sample = {
        -3, "name", NULL, {{1, 2, 3}, {4, 5, 600}}, 2, points, {points[1], points[0]}, words};
    CHECK(doppel_send(to, declare_sample(), &sample) == 0);
}

static void check_sample(doppel_socket *from)
{
    struct doppel_message *message = take(declare_sample(), from);
    const struct sample *sample = message->payload;
    CHECK(sample->small == -3 && strcmp(sample->name, "name") == 0 && !sample->absent);
    CHECK(sample->grid[0][1] == 2 && sample->grid[1][2] == 600 && sample->count == 2);
    CHECK(sample->points[1].tag == 'b' && sample->points[1].weight == -2 && !sample->points[1].label[0]);
    CHECK(sample->ends[1].weight == 0.5 && strcmp(sample->ends[1].label, "first") == 0);
    CHECK(strcmp(sample->words[0], "one") == 0 && !sample->words[1]);
    doppel_release(message);
}
