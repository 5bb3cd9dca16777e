// Overrides, for both kinds of limiter.

#include "gem.h"

static const void *any_limiter(mrb_state *mrb, mrb_value handle) {
    mrb_bool is_in_flight = mrb_type(handle) == MRB_TT_DATA && DATA_TYPE(handle) == &sg_in_flight_limiter;
    return mrb_data_get_ptr(mrb, handle, is_in_flight ? &sg_in_flight_limiter : &sg_limiter);
}

static sluicegate_override target(mrb_state *mrb, mrb_value kind, mrb_value pattern) {
    const char *name = sg_setting(mrb, "the kind", kind);
    struct sg_bytes bytes = sg_bytes(mrb, name, pattern);
    return (sluicegate_override){.size = sizeof(sluicegate_override),
                                 .kind = name,
                                 .pattern = bytes.data,
                                 .pattern_length = bytes.length};
}

static mrb_value override_set(mrb_state *mrb, mrb_value self) {
    mrb_value limiter, kind, pattern, limit, duration, note;
    mrb_get_args(mrb, "oooooo", &limiter, &kind, &pattern, &limit, &duration, &note);
    sluicegate_override setting = target(mrb, kind, pattern);
    setting.limit = sg_setting(mrb, "the limit", limit);
    setting.duration = mrb_nil_p(duration) ? NULL : &(int64_t){sg_duration(mrb, "the duration", duration)};
    setting.note = sg_optional_setting(mrb, "the note", note);
    SG_TRY(mrb, sluicegate_override_set(any_limiter(mrb, limiter), &setting, &error));
    return mrb_nil_value();
}

static mrb_value override_remove(mrb_state *mrb, mrb_value self) {
    mrb_value limiter, kind, pattern;
    mrb_get_args(mrb, "ooo", &limiter, &kind, &pattern);
    sluicegate_override setting = target(mrb, kind, pattern);
    uint32_t found = 0;
    SG_TRY(mrb, sluicegate_override_remove(any_limiter(mrb, limiter), &setting, &found, &error));
    return mrb_bool_value(found != 0);
}

static mrb_value override_list(mrb_state *mrb, mrb_value self) {
    mrb_value limiter;
    mrb_get_args(mrb, "o", &limiter);
    struct RData *owner = sg_owner(mrb, &sg_text);
    sluicegate_text *json = NULL;
    SG_TRY(mrb, sluicegate_override_list(any_limiter(mrb, limiter), &json, &error));
    return sg_report(mrb, owner, json);
}

void sg_define_override(mrb_state *mrb, struct RClass *native) {
    SG_DEFINE(mrb, native, override_set, 6);
    SG_DEFINE(mrb, native, override_remove, 3);
    SG_DEFINE(mrb, native, override_list, 1);
}
