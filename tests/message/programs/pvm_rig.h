/* For test programs that play one of several parts, and spawn themselves for the others. */
#pragma once

#include "support/require.h"

#include <pvmsdpro.h>
#include <string.h>

#define REQUIRE_TEXT(actual, expected) REQUIRE(strcmp(actual, expected) == 0)

struct part {
    const char *name;
    void (*play)(void);
};

/* The program's name, the part, and what follows it. */
static char **words;

static inline int play(char **argv, const struct part *parts)
{
    words = argv;
    pvm_setopt(PvmAutoErr, 0);
    while (strcmp(parts->name, argv[1]) != 0)
        parts++;
    parts->play();
    if (pvm_parent() == PvmNoParent)
        puts("ok");
    return pvm_exit();
}

static inline int spawn_part(char *part, const char *host)
{
    int task;
    REQUIRE_EQUAL(pvm_spawn(words[0], (char *[]){part, NULL}, host ? PvmTaskHost : 0, host, 1, &task), 1);
    return task;
}

static inline void put(int number)
{
    REQUIRE_EQUAL(pvm_pkint(&number, 1, 1), PvmOk);
}

static inline int take(void)
{
    int number;
    REQUIRE_EQUAL(pvm_upkint(&number, 1, 1), PvmOk);
    return number;
}

static inline const char *take_text(void)
{
    static char text[4096];
    REQUIRE_EQUAL(pvm_upkstr(text), PvmOk);
    return text;
}

static inline void send_number(int task, int tag, int number)
{
    pvm_initsend(PvmDataDefault);
    put(number);
    REQUIRE_EQUAL(pvm_send(task, tag), PvmOk);
}

static inline int receive_number(int task, int tag)
{
    REQUIRE(pvm_recv(task, tag) > 0);
    return take();
}

static inline int host_named(const char *name)
{
    int count;
    struct pvmhostinfo *hosts;
    REQUIRE_EQUAL(pvm_config(&count, NULL, &hosts), PvmOk);
    for (int i = 0; i < count; i++)
        if (strcmp(hosts[i].hi_name, name) == 0)
            return hosts[i].hi_tid;
    return PvmNoHost;
}

/* Tells its parent that it runs, and exits with the status that it is then sent. */
static inline void linger(void)
{
    send_number(pvm_parent(), 0, 0);
    exit(receive_number(-1, 0));
}

static inline int spawn_lingerer(const char *host)
{
    const int task = spawn_part("linger", host);
    receive_number(task, 0);
    return task;
}
