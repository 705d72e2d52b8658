/* The life of a part in one tier.
 *
 * Its data is first staged, under the name of its attempt. Then it is sealed: a small file gives its size and
 * CRC. Only after that is the data published, by renaming it as VeloC would name it. So a seal with no staged
 * data beside it claims the published file, and a file that nothing claims is one of VeloC's. Where
 * the file system allows, the data also carries its own CRC, which outlasts the loss of the seal. */
#pragma once

#include "checkpoint/storage/stream.h"

enum dp_finding {
    DP_FOUND,
    DP_MISSING,
    DP_DAMAGED,
    DP_UNREADABLE, /* it may be good: the store has failed, or the format is a later one */
};

/* Sets `error`, and is the finding. */
#define DP_FINDING(finding, error, ...) (dp_error_set(error, __VA_ARGS__), (finding))

/* Starts seals and parity files. Like VeloC's files, they are in the machine's byte order. */
struct dp_stamp {
    char magic[8];
    uint32_t format;
    uint32_t owner;
    int32_t version, ranks;
    uint64_t attempt;
};

struct dp_stamp dp_stamp_of(const char magic[8], const struct dp_rank_part *part);
enum dp_finding dp_check_stamp(const struct dp_stamp *stamp, const char magic[8],
                               const struct dp_rank_part *part, const struct dp_location *file,
                               struct dp_error *error);

/* Stages and seals the draft, in scratch. */
bool dp_part_adopt_draft(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                         struct dp_error *error);

bool dp_part_seal(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier, const struct dp_rank_part *part,
                  struct dp_error *error);

/* Gives a staged file of kind DP_FILE_STAGED_DATA or DP_FILE_STAGED_SHA its public name, durably in the
 * shared tier. */
bool dp_part_publish(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                     const struct dp_rank_part *part, enum dp_file_kind kind, struct dp_error *error);

/* Fills in the part's size and CRC from its seal, and finds its data, without reading that. `error` describes
 * any finding but DP_FOUND. */
enum dp_finding dp_part_find(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                             struct dp_rank_part *part, struct dp_location *data, struct dp_error *error);

/* False if finding it gives DP_UNREADABLE. */
bool dp_part_is_readable(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                         const struct dp_rank_part *part, struct dp_error *error);

/* Runs a pass over the whole of the part at `pass.from`, and compares its CRC. */
enum dp_finding dp_part_check(const struct dp_checkpoint_dirs *dirs, const struct dp_rank_part *part,
                              struct dp_pass pass, struct dp_error *error);

/* Removes the files that are named after the part's attempt. The published data, if it is to go, goes first:
 * without its seal it would pass for VeloC's. */
void dp_part_remove(const struct dp_checkpoint_dirs *dirs, enum dp_tier tier,
                    const struct dp_rank_part *part);

/* The sum of these over all ranks is the fingerprint of an attempt. */
uint64_t dp_part_fingerprint(const struct dp_rank_part *part);
