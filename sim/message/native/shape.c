/* Reads a layout, and places its members as the C compiler does.
 *
 *     members    = { type declarator { "," declarator } ";" }      the last ";" may be left out
 *     type       = word | "struct" "{" members "}"
 *     declarator = [ name ] ( "[" name "]" | { "[" number "]" } ) */
#include "message/native/shape.h"

#include "base/hash.h"
#include "base/text/text.h"

#include <doppel/region.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_NESTING = 32 };

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

_Static_assert(sizeof(long) == 8 && sizeof(size_t) == 8 && sizeof(int) == 4, "the table below says so");

static const struct basic {
    const char *name, *alias;
    int kind;
    const struct dp_type *unit;
    size_t size;
} basics[] = {
    {"char", "", DP_SHAPE_OTHER, &dp_type_byte, 1},
    {"int8_t", "", DP_SHAPE_SIGNED, &dp_type_int8, 1},
    {"int16_t", "short", DP_SHAPE_SIGNED, &dp_type_int16, 2},
    {"int32_t", "int", DP_SHAPE_SIGNED, &dp_type_int32, 4},
    {"int64_t", "long", DP_SHAPE_SIGNED, &dp_type_int64, 8},
    {"uint8_t", "byte", DP_SHAPE_UNSIGNED, &dp_type_uint8, 1},
    {"uint16_t", "", DP_SHAPE_UNSIGNED, &dp_type_uint16, 2},
    {"uint32_t", "unsigned", DP_SHAPE_UNSIGNED, &dp_type_uint32, 4},
    {"uint64_t", "size_t", DP_SHAPE_UNSIGNED, &dp_type_uint64, 8},
    {"float", "", DP_SHAPE_OTHER, &dp_type_float, sizeof(float)},
    {"double", "", DP_SHAPE_OTHER, &dp_type_double, sizeof(double)},
    {"region", "", DP_SHAPE_OTHER, &dp_type_uint64, sizeof(struct doppel_region)},
    {"string", "", DP_SHAPE_STRING, NULL, sizeof(char *)},
};

struct parser {
    struct dp_heap *heap;
    const char *next;
    int depth;
    struct dp_error *error;
};

/* A struct so far. */
struct draft {
    struct dp_shape *shape;
    struct dp_reference *members;
    size_t member_count;
    struct dp_part *parts;
    size_t part_count;
};

static char peek(struct parser *parser)
{
    parser->next += strspn(parser->next, " \t\r\n");
    return *parser->next;
}

static bool take(struct parser *parser, char mark)
{
    const bool is_there = peek(parser) == mark;
    parser->next += is_there;
    return is_there;
}

static bool miss(struct parser *parser, const char *what)
{
    return peek(parser) ? DP_FAIL(parser->error, "expected %s at '%.32s'", what, parser->next)
                        : DP_FAIL(parser->error, "expected %s at the end", what);
}

/* Empty if no word comes next. */
static const char *take_word(struct parser *parser)
{
    peek(parser);
    const size_t length = strspn(parser->next, WORD_CHARACTERS);
    parser->next += length;
    return dp_format(parser->heap, "%.*s", (int)length, parser->next - length);
}

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static const struct dp_shape *shape_of_basic(struct dp_heap *heap, const struct basic *basic)
{
    struct dp_shape *shape = DP_NEW(heap, struct dp_shape);
    *shape = (struct dp_shape){.kind = basic->kind,
                               .size = basic->size,
                               .alignment = basic->unit ? basic->unit->alignment : _Alignof(char *),
                               .least_packed_size = basic->unit ? basic->size : sizeof(uint32_t),
                               .fingerprint = dp_hash_add_text(0, basic->name),
                               .numbers = basic->unit};
    if (basic->unit && basic->size > basic->unit->size)
        shape->numbers = dp_type_listed(
            heap, &(struct dp_part){.count = basic->size / basic->unit->size, .type = basic->unit}, 1);
    return shape;
}

static const struct dp_shape *parse_members(struct parser *parser, char closer);

static const struct dp_shape *parse_struct(struct parser *parser)
{
    if (!take(parser, '{')) {
        miss(parser, "'{'");
        return NULL;
    }
    if (++parser->depth > DEEPEST_NESTING) {
        dp_error_set(parser->error, "structs nest more than %d deep", DEEPEST_NESTING);
        return NULL;
    }
    const struct dp_shape *shape = parse_members(parser, '}');
    parser->depth--;
    if (shape && shape->size == 0) {
        dp_error_set(parser->error, "a struct has no member");
        return NULL;
    }
    return shape && (take(parser, '}') || miss(parser, "'}'")) ? shape : NULL;
}

static const struct dp_shape *parse_type(struct parser *parser)
{
    const char *word = take_word(parser);
    if (!word[0]) {
        miss(parser, "a type");
        return NULL;
    }
    if (strcmp(word, "struct") == 0)
        return parse_struct(parser);
    struct dp_suggestion suggestion = {.typed = word};
    for (const struct basic *basic = basics; basic < basics + DP_COUNT_OF(basics); basic++) {
        if (strcmp(word, basic->name) == 0 || strcmp(word, basic->alias) == 0)
            return shape_of_basic(parser->heap, basic);
        dp_suggest(&suggestion, basic->name);
    }
    dp_error_set(parser->error, "'%s' is not a type%s", word, suggestion.hint);
    return NULL;
}

static const struct dp_reference *find_member(const struct draft *draft, const char *name)
{
    for (size_t i = 0; i < draft->member_count; i++)
        if (strcmp(draft->members[i].name, name) == 0)
            return &draft->members[i];
    return NULL;
}

static bool count_by(struct parser *parser, const struct draft *draft, const char *name,
                     struct dp_reference *member)
{
    const struct dp_reference *counter = find_member(draft, name);
    if (!counter || counter->counter || counter->count != 1 ||
        (counter->shape->kind != DP_SHAPE_SIGNED && counter->shape->kind != DP_SHAPE_UNSIGNED))
        return DP_FAIL(parser->error, "'%s' is not an earlier integer member of the same struct", name);
    member->counter = counter->shape;
    member->counter_offset = counter->offset;
    return true;
}

/* What stands between one pair of brackets. */
static bool parse_extent(struct parser *parser, const struct draft *draft, struct dp_reference *member)
{
    const char *word = take_word(parser);
    if (!word[0])
        return miss(parser, "a number or a member");
    char *end;
    const size_t count = strtoull(word, &end, 10);
    if (member->counter || (*end && member->count > 1))
        return DP_FAIL(parser->error, "the counted array '%s' has more than one dimension", member->name);
    if (*end && !count_by(parser, draft, word, member))
        return false;
    if (!*end && (count == 0 || count > DP_LARGEST_PAYLOAD / member->count / member->shape->size))
        return DP_FAIL(parser->error, "the array '%s' is empty, or larger than 1 GiB", member->name);
    member->count *= *end ? 1 : count;
    draft->shape->fingerprint = dp_hash_add_text(draft->shape->fingerprint, word);
    return take(parser, ']') || miss(parser, "']'");
}

static void place(struct dp_heap *heap, struct draft *draft, struct dp_reference member)
{
    struct dp_shape *whole = draft->shape;
    const struct dp_shape *item = member.shape;
    const size_t alignment = member.counter ? _Alignof(void *) : item->alignment;
    member.offset = round_up(whole->size, alignment);
    whole->size = member.offset + (member.counter ? sizeof(void *) : member.count * item->size);
    whole->alignment = alignment > whole->alignment ? alignment : whole->alignment;
    whole->least_packed_size += member.counter ? 0 : member.count * item->least_packed_size;

    DP_APPEND(heap, draft->members, draft->member_count, member);
    if (member.counter || item->reference_count || item->kind == DP_SHAPE_STRING)
        DP_APPEND(heap, whole->references, whole->reference_count, member);
    if (!member.counter && item->numbers)
        DP_APPEND(heap, draft->parts, draft->part_count,
                  (struct dp_part){(ptrdiff_t)member.offset, member.count, item->numbers, 0});
}

static bool parse_declarator(struct parser *parser, struct draft *draft, const struct dp_shape *type)
{
    if (peek(parser) == '*')
        return DP_FAIL(parser->error, "a pointer is written 'string name' or 'type name[count]'");
    struct dp_reference member = {.name = take_word(parser), .shape = type, .count = 1};
    if (find_member(draft, member.name))
        return DP_FAIL(parser->error, "two members are called '%s'", member.name);
    draft->shape->fingerprint =
        dp_hash_add_text(dp_hash_add(draft->shape->fingerprint, type->fingerprint), member.name);
    while (take(parser, '['))
        if (!parse_extent(parser, draft, &member))
            return false;
    place(parser->heap, draft, member);
    return draft->shape->size <= DP_LARGEST_PAYLOAD || DP_FAIL(parser->error, "it is larger than 1 GiB");
}

static bool parse_declaration(struct parser *parser, struct draft *draft, char closer)
{
    const struct dp_shape *type = parse_type(parser);
    do {
        if (!type || !parse_declarator(parser, draft, type))
            return false;
    } while (take(parser, ','));
    return take(parser, ';') || peek(parser) == closer || !peek(parser) || miss(parser, "';'");
}

static const struct dp_shape *parse_members(struct parser *parser, char closer)
{
    struct dp_shape *shape = DP_NEW(parser->heap, struct dp_shape);
    struct draft draft = {.shape = shape};
    shape->alignment = 1;
    while (peek(parser) && peek(parser) != closer)
        if (!parse_declaration(parser, &draft, closer))
            return NULL;
    shape->size = round_up(shape->size, shape->alignment);
    if (draft.part_count) {
        const struct dp_part all = {.count = 1,
                                    .type = dp_type_listed(parser->heap, draft.parts, draft.part_count)};
        shape->numbers = dp_type_resized(parser->heap, all, 0, (ptrdiff_t)shape->size);
    }
    dp_free(draft.members);
    dp_free(draft.parts);
    return shape;
}

const struct dp_shape *dp_shape_parse(struct dp_heap *heap, const char *layout, struct dp_error *error)
{
    struct parser parser = {.heap = heap, .next = layout, .error = error};
    return parse_members(&parser, '\0');
}
