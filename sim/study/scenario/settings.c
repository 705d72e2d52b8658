#include "study/scenario/settings.h"

#include "checkpoint/config.h"
#include "checkpoint/ini.h"
#include "study/scenario/paths.h"

/* The first value of a key stands, and an empty one leaves the key out. */
static void add_setting(struct dp_element *settings, struct dp_heap *heap, const char *key, const char *value)
{
    key = dp_lower_case(dp_copy_text(heap, key));
    if (!dp_attribute_of(settings, key))
        dp_attribute_set(heap, settings, key, value);
}

static bool add_settings_from(struct dp_heap *heap, const char *path, struct dp_element *settings,
                              struct dp_error *error)
{
    struct dp_settings read = {0};
    if (!dp_ini_read(path, heap, &read, error))
        return false;
    for (size_t i = 0; i < read.count; i++)
        add_setting(settings, heap, read.items[i].key,
                    read.items[i].value + strspn(read.items[i].value, " \t"));
    return true;
}

const char *dp_checkpoint_settings(struct dp_heap *heap, const struct dp_scenario *scenario,
                                   const struct dp_element *checkpoint, const char *suffix,
                                   struct dp_error *error)
{
    struct dp_element settings = {.name = checkpoint->name};
    const char *file = dp_attribute_of(checkpoint, "file");
    for (size_t i = 0; i < checkpoint->attribute_count; i++)
        if (checkpoint->attributes[i].value != file)
            add_setting(&settings, heap, checkpoint->attributes[i].name, checkpoint->attributes[i].value);
    if (!dp_element_check(&settings, "", dp_config_keys(heap), error))
        return NULL;
    if (file && !add_settings_from(heap, dp_scenario_path(heap, scenario, file), &settings, error))
        return NULL;
    add_setting(&settings, heap, "mode", "sync");
    add_setting(&settings, heap, "scratch", "scratch");
    add_setting(&settings, heap, "persistent", file ? "" : "persistent");

    /* Every run starts empty, and none may touch real checkpoints: its directories are its own. */
    struct dp_text config = {.heap = heap};
    for (size_t i = 0; i < settings.attribute_count; i++) {
        const struct dp_attribute *setting = &settings.attributes[i];
        if (*setting->value)
            dp_text_print(&config, "%s = %s\n", setting->name,
                          dp_is_among(setting->name, "scratch persistent meta")
                              ? dp_format(heap, "%s%s", setting->name, suffix)
                              : setting->value);
    }
    return config.bytes ? config.bytes : "";
}

bool dp_checkpoint_settings_stand(struct dp_heap *heap, const struct dp_element *settings,
                                  struct dp_words environment, struct dp_error *error)
{
    for (size_t i = 0; settings && i < settings->attribute_count; i++) {
        const char *key = settings->attributes[i].name, *variable = dp_checkpoint_variable(heap, key);
        for (char **entry = environment.items; entry && *entry; entry++)
            if (dp_has_prefix(*entry, variable) && (*entry)[strlen(variable)] == '=')
                return DP_FAIL(error, "%s would override the %s of <checkpoint>; leave one out", variable,
                               key);
    }
    return true;
}
