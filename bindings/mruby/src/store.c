// Stores.

#include "gem.h"

static mrb_value store_open(mrb_state *mrb, mrb_value self) {
    mrb_value url;
    mrb_get_args(mrb, "o", &url);
    struct RData *owner = sg_owner(mrb, &sg_store);
    sluicegate_store *store = NULL;
    SG_TRY(mrb, sluicegate_store_open(sg_optional_setting(mrb, "the store's URL", url), &store, &error));
    return sg_own(owner, store);
}

typedef sluicegate_status describer(const sluicegate_store *, sluicegate_text **, sluicegate_text **);

static mrb_value describe(mrb_state *mrb, describer *ask,
                          mrb_value (*convert)(mrb_state *, struct RData *, sluicegate_text *)) {
    void *store;
    mrb_get_args(mrb, "d", &store, &sg_store);
    struct RData *owner = sg_owner(mrb, &sg_text);
    sluicegate_text *text = NULL;
    SG_TRY(mrb, ask(store, &text, &error));
    return convert(mrb, owner, text);
}

static mrb_value store_url(mrb_state *mrb, mrb_value self) {
    return describe(mrb, sluicegate_store_url, sg_string);
}

static mrb_value store_stats(mrb_state *mrb, mrb_value self) {
    return describe(mrb, sluicegate_store_stats, sg_report);
}

static mrb_value store_ping(mrb_state *mrb, mrb_value self) {
    void *store;
    mrb_get_args(mrb, "d", &store, &sg_store);
    SG_TRY(mrb, sluicegate_store_ping(store, &error));
    return mrb_nil_value();
}

static mrb_value store_inspect(mrb_state *mrb, mrb_value self) {
    void *store;
    mrb_value name, key_value;
    mrb_get_args(mrb, "doo", &store, &sg_store, &name, &key_value);
    struct sg_bytes key = sg_bytes(mrb, "the key", key_value);
    struct RData *owner = sg_owner(mrb, &sg_text);
    sluicegate_text *json = NULL;
    SG_TRY(mrb, sluicegate_store_inspect(store, sg_setting(mrb, "the name", name), key.data, key.length,
                                         &json, &error));
    return sg_report(mrb, owner, json);
}

static mrb_value store_advance(mrb_state *mrb, mrb_value self) {
    void *store;
    mrb_value seconds;
    mrb_get_args(mrb, "do", &store, &sg_store, &seconds);
    SG_TRY(mrb, sluicegate_store_advance(store, sg_duration(mrb, "the duration", seconds), &error));
    return mrb_nil_value();
}

static mrb_value store_set_time(mrb_state *mrb, mrb_value self) {
    void *store;
    mrb_value time;
    mrb_get_args(mrb, "do", &store, &sg_store, &time);
    SG_TRY(mrb, sluicegate_store_set_time(store, sg_whole(mrb, "the time", time), &error));
    return mrb_nil_value();
}

void sg_define_store(mrb_state *mrb, struct RClass *native) {
    SG_DEFINE(mrb, native, store_open, 1);
    SG_DEFINE(mrb, native, store_url, 1);
    SG_DEFINE(mrb, native, store_stats, 1);
    SG_DEFINE(mrb, native, store_ping, 1);
    SG_DEFINE(mrb, native, store_inspect, 3);
    SG_DEFINE(mrb, native, store_advance, 2);
    SG_DEFINE(mrb, native, store_set_time, 2);
}
