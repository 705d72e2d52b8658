/* Opening and closing, and what checkpoints and restarts have in common. */
#include "checkpoint/state.h"

#include "base/hash.h"
#include "checkpoint/corrupt.h"

#include <stdio.h>
#include <string.h>

struct dp_series *dp_series_of(struct dp_checkpointer *checkpointer, const char *name)
{
    for (struct dp_series *series = checkpointer->all_series; series; series = series->next)
        if (strcmp(series->name, name) == 0)
            return series;
    struct dp_series *series = DP_NEW(&checkpointer->self->heap, struct dp_series);
    snprintf(series->name, sizeof series->name, "%s", name);
    series->next = checkpointer->all_series;
    return checkpointer->all_series = series;
}

struct dp_regions *dp_checkpointer_regions(struct dp_checkpointer *checkpointer, const char *name)
{
    return name ? &dp_series_of(checkpointer, name)->regions : &checkpointer->regions;
}

const struct dp_regions *dp_regions_in_use(const struct dp_checkpointer *checkpointer)
{
    return checkpointer->series->regions.count > 0 ? &checkpointer->series->regions : &checkpointer->regions;
}

bool dp_reclaim(struct dp_checkpointer *checkpointer, double weight, struct dp_error *error)
{
    if (!checkpointer->lent_path)
        return true;
    dp_free(checkpointer->lent_path);
    checkpointer->lent_path = NULL;
    const struct dp_place file = dp_place_of(&checkpointer->data, weight);
    return dp_store_of(&checkpointer->depot)->reclaim(checkpointer->self, file, error);
}

void dp_take_up(struct dp_checkpointer *checkpointer, const char *name, int version)
{
    struct dp_error ignored;
    dp_reclaim(checkpointer, 0, &ignored);
    checkpointer->series = dp_series_of(checkpointer, name);
    checkpointer->part = (struct dp_rank_part){.name = checkpointer->series->name,
                                               .owner = checkpointer->owner,
                                               .version = version,
                                               .ranks = checkpointer->crew.size};
    checkpointer->data = dp_locate(&checkpointer->depot, DP_TIER_LOCAL, &checkpointer->part, DP_FILE_DATA);
    checkpointer->choice.is_valid = false;
}

void dp_corrupt_if_late(struct dp_checkpointer *checkpointer)
{
    if (checkpointer->self->job->facts.trigger_count == 0)
        return;
    for (const struct dp_series *series = checkpointer->all_series; series; series = series->next) {
        for (size_t i = series->catalog.count; i > 0; i--) {
            const struct dp_attempt *attempt = &series->catalog.attempts[i - 1];
            const struct dp_rank_part part = {.name = series->name,
                                              .owner = checkpointer->owner,
                                              .version = attempt->version,
                                              .ranks = attempt->ranks,
                                              .attempt = attempt->id};
            dp_corrupt_if_due(&checkpointer->depot, &part, DP_MOMENT_TIMED, checkpointer->fired);
        }
    }
}

bool dp_become_idle(struct dp_checkpointer *checkpointer, const char *deed)
{
    dp_restart_end(checkpointer, true);
    if (checkpointer->activity != DP_IDLE)
        dp_say("cannot %s: the checkpoint of '%s' version %d has begun and not ended", deed,
               checkpointer->part.name, checkpointer->part.version);
    return checkpointer->activity == DP_IDLE;
}

static void set_free(struct dp_checkpointer *checkpointer, bool is_free)
{
    checkpointer->depot.is_free = is_free;
    checkpointer->self->realm->weigh_frames(checkpointer->self, dp_plain_weight(&checkpointer->depot));
}

void dp_enter_phase(struct dp_checkpointer *checkpointer, enum dp_phase phase, int version)
{
    const struct dp_job_facts *facts = &checkpointer->self->job->facts;
    dp_mark(checkpointer->self, phase, version);
    set_free(checkpointer, (phase == DP_PHASE_RESTART ? facts->restart_time : facts->checkpoint_time) >= 0);
}

void dp_leave_phase(struct dp_checkpointer *checkpointer, int version)
{
    set_free(checkpointer, false);
    dp_mark(checkpointer->self, DP_PHASE_RUN, version);
}

void dp_announce(const struct dp_checkpointer *checkpointer, enum dp_control_kind kind, int number)
{
    if ((checkpointer->crew.team ? checkpointer->crew.rank : checkpointer->self->rank) == 0)
        dp_tell(checkpointer->self,
                (struct dp_control){.kind = kind, .number = number, .version = checkpointer->part.version});
}

struct dp_ballot dp_ballot_on(const char *deed, const char *name, int version)
{
    const uint64_t hash = dp_hash_add_text(dp_hash_add_text(0, deed), name);
    return (struct dp_ballot){.subject = dp_hash_add(hash, (uint64_t)version)};
}

static void find_guard(struct dp_checkpointer *checkpointer)
{
    const struct dp_crew *crew = &checkpointer->crew;
    struct dp_process *self = checkpointer->self;
    if (checkpointer->config.redundancy == DP_REDUNDANCY_NONE || !crew->team)
        return;
    int *nodes = DP_NEW_ARRAY(&self->heap, int, crew->size);
    for (int rank = 0; rank < crew->size; rank++)
        nodes[rank] = self->job->node_of_rank[dp_group_member(crew->team->group, rank)];
    checkpointer->guard = dp_find_guard(&checkpointer->config, nodes, crew->size, crew->rank, &self->heap);
    checkpointer->has_redundancy = checkpointer->guard.unguarded_ranks < crew->size;
    dp_free(nodes);
}

static void say_notices(const struct dp_checkpointer *checkpointer)
{
    const struct dp_config *config = &checkpointer->config;
    const struct dp_guard *guard = &checkpointer->guard;
    for (size_t i = 0; i < config->notices.count; i++)
        dp_say("%s", config->notices.items[i]);
    if (!checkpointer->has_redundancy) {
        if (config->is_redundancy_given && config->redundancy != DP_REDUNDANCY_NONE)
            dp_say("'redundancy' has no effect here: it needs ranks that checkpoint together on two nodes");
    } else if (guard->unguarded_ranks > 0) {
        dp_say("redundancy leaves out %d of %d ranks, because the nodes hold uneven numbers of ranks",
               guard->unguarded_ranks, checkpointer->crew.size);
    } else if (config->redundancy == DP_REDUNDANCY_RS && guard->smallest_group <= config->parity) {
        dp_say("parity is %d, but a group of %d ranks survives the loss of only %d", config->parity,
               guard->smallest_group, guard->smallest_group - 1);
    }
}

/* The files that earlier jobs left for this rank are lost with its node, like those that it writes itself. */
static bool inherit_scratch(const struct dp_checkpointer *checkpointer, struct dp_error *error)
{
    const struct dp_depot *depot = &checkpointer->depot;
    const struct dp_store *store = dp_store_of(depot);
    struct dp_words names = {0};
    if (store->inherit && !dp_depot_list(depot, DP_TIER_LOCAL, DP_SIDE_PREFIX, &names, error))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        char name[DP_NAME_SIZE];
        struct dp_listed_file file;
        if (!dp_parse_file_name(names.items[i], name, &file) || file.part.attempt == DP_FOREIGN ||
            file.part.owner != checkpointer->owner)
            continue;
        file.part.name = name;
        struct dp_location at = dp_locate(depot, DP_TIER_LOCAL, &file.part, file.kind);
        store->inherit(depot->self, dp_place_of(&at, 0));
        if (file.kind == DP_FILE_SEAL) {
            at = dp_locate(depot, DP_TIER_LOCAL, &file.part, DP_FILE_DATA);
            store->inherit(depot->self, dp_place_of(&at, 0));
        }
    }
    dp_free_names(names);
    return true;
}

static bool configure(struct dp_checkpointer *checkpointer, const char *config_path, struct dp_error *error)
{
    struct dp_process *self = checkpointer->self;
    struct dp_config *config = &checkpointer->config;
    if (!config_path)
        return DP_FAIL(error, "the config file's name is a null pointer");
    if (!dp_config_read(config, config_path, &self->heap, error))
        return false;
    const char *scratch = self->realm->store->local_directory(self, &self->heap, config->scratch);
    if (!dp_depot_init(&checkpointer->depot, self, config, scratch, error))
        return false;
    set_free(checkpointer, self->job->facts.restart_time >= 0);
    return dp_depot_make_directories(&checkpointer->depot, error) && inherit_scratch(checkpointer, error);
}

/* The settings on which the ranks' exchanges depend. */
static uint64_t hash_of(const struct dp_config *config)
{
    const int settings[] = {(int)config->mode,    (int)config->redundancy,    config->group_size,
                            config->parity,       config->persistent != NULL, config->chksum,
                            config->max_versions, config->scratch_versions};
    return dp_crc(0, settings, sizeof settings);
}

static void destroy(struct dp_checkpointer *checkpointer)
{
    for (struct dp_series *series = checkpointer->all_series, *next; series; series = next) {
        next = series->next;
        dp_regions_clear(&series->regions);
        dp_catalog_clear(&series->catalog);
        dp_free(series);
    }
    dp_regions_clear(&checkpointer->regions);
    if (checkpointer->crew.team)
        dp_team_release(checkpointer->crew.team);
    if (checkpointer->owns_endpoint)
        dp_endpoint_leave(checkpointer->self);
    checkpointer->self->checkpointer = NULL;
    dp_free(checkpointer->draft.original);
    dp_free(checkpointer->fired);
    dp_free(checkpointer);
}

static bool open_with(struct dp_crew crew, unsigned owner, const char *config_path)
{
    struct dp_process *self = crew.self;
    struct dp_checkpointer *checkpointer = DP_NEW(&self->heap, struct dp_checkpointer);
    checkpointer->self = self;
    checkpointer->crew = crew;
    checkpointer->owner = owner;
    checkpointer->fired = DP_NEW_ARRAY(&self->heap, bool, self->job->facts.trigger_count);
    self->checkpointer = checkpointer;

    dp_enter_phase(checkpointer, DP_PHASE_RESTART, DP_ANY_VERSION);
    struct dp_ballot ballot = {0};
    if (!configure(checkpointer, config_path, &ballot.reason))
        ballot.verdict = DP_OBJECTION;
    ballot.subject = hash_of(&checkpointer->config);
    const bool is_open = dp_crew_vote(&crew, &ballot, "cannot set up checkpoints");
    dp_leave_phase(checkpointer, DP_ANY_VERSION);
    if (!is_open) {
        destroy(checkpointer);
        return false;
    }
    find_guard(checkpointer);
    if ((crew.team ? crew.rank : self->rank) == 0 && self->job->facts.incarnation == 0)
        say_notices(checkpointer);
    const double now = self->realm->now(self);
    checkpointer->timing = (struct dp_timing){.safe_at = now, .flushed_at = now, .encoded_at = now};
    return true;
}

bool dp_checkpointer_open(struct dp_team *team, const char *config_path)
{
    const struct dp_crew crew = {team->process, dp_team_duplicate(team), team->rank, team->size};
    return open_with(crew, (unsigned)crew.rank, config_path);
}

/* VeloC's daemon finishes the flush of a process that just exits. */
static void close_if_alone(struct dp_process *self)
{
    if (self->checkpointer && !self->checkpointer->crew.team)
        dp_checkpointer_close(self->checkpointer);
}

bool dp_checkpointer_open_alone(struct dp_process *self, unsigned id, const char *config_path)
{
    self->finish_checkpoints = close_if_alone;
    return open_with((struct dp_crew){.self = self, .size = 1}, id, config_path);
}

void dp_checkpointer_adopt_endpoint(struct dp_checkpointer *checkpointer)
{
    checkpointer->owns_endpoint = true;
}

bool dp_checkpointer_close(struct dp_checkpointer *checkpointer)
{
    dp_restart_end(checkpointer, true);
    dp_enter_phase(checkpointer, DP_PHASE_CHECKPOINT, DP_ANY_VERSION);
    struct dp_ballot ballot = dp_ballot_on("close", "", 0);
    dp_reclaim(checkpointer, 0, &ballot.reason);
    if (!dp_collect_flush(checkpointer, &ballot.reason))
        ballot.verdict = DP_OBJECTION;
    const bool is_flushed = dp_vote_after_flush(checkpointer, &ballot, "at the end of checkpointing");
    dp_finish_chores(checkpointer);
    for (const struct dp_series *series = checkpointer->all_series; series; series = series->next) {
        const struct dp_rank_part part = {.name = series->name, .owner = checkpointer->owner};
        const struct dp_location draft = dp_locate(&checkpointer->depot, DP_TIER_LOCAL, &part, DP_FILE_DRAFT);
        dp_depot_remove(&checkpointer->depot, &draft);
    }
    dp_leave_phase(checkpointer, DP_ANY_VERSION);
    destroy(checkpointer);
    return is_flushed;
}

/* As in VeloC, one rank clears the node for all. It spares what another may still be writing or flushing. */
static bool may_clean(const struct dp_checkpointer *checkpointer, const struct dp_series *series,
                      const struct dp_listed_file *file)
{
    const struct dp_rank_part *flushed = &checkpointer->flusher.flush.part;
    const bool may_be_flushing = checkpointer->config.mode == DP_MODE_ASYNC &&
                                 flushed->name == series->name && flushed->version == file->part.version;
    return file->part.owner == checkpointer->owner ||
           (checkpointer->crew.team && !may_be_flushing && file->kind != DP_FILE_STAGED_DATA);
}

static bool clean_files(const struct dp_checkpointer *checkpointer, const struct dp_series *series,
                        const char *start, struct dp_error *error)
{
    char prefix[2 * DP_NAME_SIZE], name[DP_NAME_SIZE];
    snprintf(prefix, sizeof prefix, "%s%s-", start, series->name);
    struct dp_words names;
    if (!dp_depot_list(&checkpointer->depot, DP_TIER_LOCAL, prefix, &names, error))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        struct dp_listed_file file;
        if (dp_parse_file_name(names.items[i], name, &file) && strcmp(name, series->name) == 0 &&
            may_clean(checkpointer, series, &file)) {
            file.part.name = name;
            const struct dp_location at =
                dp_locate(&checkpointer->depot, DP_TIER_LOCAL, &file.part, file.kind);
            dp_depot_remove(&checkpointer->depot, &at);
        }
    }
    dp_free_names(names);
    return true;
}

bool dp_checkpointer_clean(struct dp_checkpointer *checkpointer, const char *name)
{
    if (!dp_become_idle(checkpointer, "clean up"))
        return false;
    dp_enter_phase(checkpointer, DP_PHASE_CHECKPOINT, DP_ANY_VERSION);
    dp_join_flush(checkpointer);
    dp_take_up(checkpointer, name, 0);
    const struct dp_location draft =
        dp_locate(&checkpointer->depot, DP_TIER_LOCAL, &checkpointer->part, DP_FILE_DRAFT);
    dp_depot_remove(&checkpointer->depot, &draft);
    struct dp_error error;
    const bool is_clean = clean_files(checkpointer, checkpointer->series, "", &error) &&
                          clean_files(checkpointer, checkpointer->series, DP_SIDE_PREFIX, &error);
    if (!is_clean)
        dp_say("cannot clean up '%s': %s", name, error.text);
    dp_leave_phase(checkpointer, DP_ANY_VERSION);
    return is_clean;
}
