#include "calibration/model.h"

#include "base/os/files.h"

enum { KIB = 1024, MIB = 1024 * KIB };

const int dp_message_sizes[DP_SIZE_COUNT] = {8,         256,       2 * KIB,  8 * KIB,       8 * KIB + 64,
                                             16 * KIB,  32 * KIB,  64 * KIB, 64 * KIB + 64, 128 * KIB,
                                             256 * KIB, 512 * KIB, MIB,      2 * MIB,       4 * MIB};

static void print_curves(const struct dp_model *model, struct dp_text *xml)
{
    static const char *const names[DP_CURVE_COUNT] = {"shm_overhead", "shm_transit", "net_overhead",
                                                      "net_transit", "copy"};
    for (int curve = 0; curve < DP_CURVE_COUNT; curve++) {
        dp_text_print(xml, "    <prop id=\"doppel.cost.%s\" value=\"", names[curve]);
        for (int i = 0; i < DP_SIZE_COUNT; i++)
            dp_text_print(xml, "%s%d:%.4gus", i ? " " : "", dp_message_sizes[i],
                          model->curves[curve][i] * 1e6);
        dp_text_print(xml, "\"/>\n");
    }
}

static void print_figures(const struct dp_model *model, struct dp_text *xml)
{
    const double *figures = model->figures;
    const struct {
        const char *name;
        double value;
        const char *unit;
    } properties[] = {
        {"cost.start", figures[DP_START] * 1e3, "ms"},
        {"cost.collective", figures[DP_COLLECTIVE] * 1e6, "us"},
        {"cost.oversleep", figures[DP_OVERSLEEP] * 1e6, "us"},
        {"compute.reference_speed", 1 / figures[DP_FLOP], ""},
        {"checkpoint.coding_rate", 1e-9 / figures[DP_CODING], "GBps"},
        {"storage.local_latency", figures[DP_LOCAL_LATENCY] * 1e6, "us"},
        {"storage.local_write", 1e-9 / figures[DP_LOCAL_WRITE], "GBps"},
        {"storage.local_read", 1e-9 / figures[DP_LOCAL_READ], "GBps"},
        {"storage.shared_latency", figures[DP_SHARED_LATENCY] * 1e6, "us"},
        {"storage.shared_write", 1e-9 / figures[DP_SHARED_WRITE], "GBps"},
        {"storage.shared_read", 1e-9 / figures[DP_LOCAL_READ], "GBps"},
    };
    for (size_t i = 0; i < DP_COUNT_OF(properties); i++)
        dp_text_print(xml, "    <prop id=\"doppel.%s\" value=\"%.4g%s\"/>\n", properties[i].name,
                      properties[i].value, properties[i].unit);
}

bool dp_model_write(const struct dp_model *model, const char *path, struct dp_error *error)
{
    struct dp_text xml = {0};
    dp_text_print(&xml,
                  "<?xml version=\"1.0\"?>\n"
                  "<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n"
                  "<!-- One machine, as `doppel calibrate` measured it. Loopback has no wire, so the links "
                  "are all but\n"
                  "     free, and TCP's time is in the costs. -->\n"
                  "<platform version=\"4.1\">\n"
                  "  <cluster id=\"machine\" prefix=\"node-\" suffix=\"\" radical=\"0-%d\" core=\"%d\" "
                  "speed=\"%.4gf\"\n"
                  "           bw=\"10TBps\" lat=\"0s\">\n",
                  model->nodes - 1, model->cores, 1 / model->figures[DP_FLOP]);
    print_figures(model, &xml);
    print_curves(model, &xml);
    dp_text_print(&xml, "  </cluster>\n</platform>\n");
    const bool is_written = dp_write_file(path, xml.bytes, xml.length, error);
    dp_free(xml.bytes);
    return is_written;
}
