// Limiters, and listings of their keys.

#include "gem.h"

SG_HANDLE_TYPE(keys);

// The arguments of an operation on a key. What the last two mean is up to the operation.
struct call {
    const sluicegate_limiter *limiter;
    struct sg_bytes key;
    mrb_value amount, time;
};

#define ON(call) (call).limiter, (call).key.data, (call).key.length

static struct call read_call(mrb_state *mrb) {
    mrb_value limiter, key, amount = mrb_nil_value(), time = mrb_nil_value();
    mrb_get_args(mrb, "oo|oo", &limiter, &key, &amount, &time);
    return (struct call){mrb_data_get_ptr(mrb, limiter, &sg_limiter), sg_bytes(mrb, "the key", key), amount,
                         time};
}

static mrb_value limiter_new(mrb_state *mrb, mrb_value self) {
    mrb_value name, rules, store, on_error;
    mrb_bool shadow;
    mrb_get_args(mrb, "ooobo", &name, &rules, &store, &shadow, &on_error);
    sluicegate_limiter_options options = {
        .size = sizeof options, .shadow = shadow, .on_error = sg_optional_setting(mrb, "on_error", on_error)};
    struct RData *owner = sg_owner(mrb, &sg_limiter);
    sluicegate_limiter *limiter = NULL;
    SG_TRY(mrb, sluicegate_limiter_new(sg_setting(mrb, "the name", name), sg_setting(mrb, "the rules", rules),
                                       mrb_data_get_ptr(mrb, store, &sg_store), &options, &limiter, &error));
    return sg_own(owner, limiter);
}

static mrb_value limiter_rules(mrb_state *mrb, mrb_value self) {
    void *limiter;
    mrb_get_args(mrb, "d", &limiter, &sg_limiter);
    struct RData *owner = sg_owner(mrb, &sg_text);
    sluicegate_text *json = NULL;
    SG_TRY(mrb, sluicegate_limiter_rules(limiter, &json, &error));
    return sg_report(mrb, owner, json);
}

typedef sluicegate_status operation(const sluicegate_limiter *, const char *, size_t, int64_t,
                                    sluicegate_decision *, sluicegate_text **);
typedef sluicegate_status timed_operation(const sluicegate_limiter *, const char *, size_t, int64_t, int64_t,
                                          sluicegate_decision *, sluicegate_text **);

static mrb_value decide(mrb_state *mrb, operation *operate) {
    struct call call = read_call(mrb);
    sluicegate_decision decision = SG_NEW_DECISION;
    SG_TRY(mrb, operate(ON(call), sg_whole(mrb, "the cost", call.amount), &decision, &error));
    return sg_decision(mrb, &decision);
}

static mrb_value decide_within(mrb_state *mrb, timed_operation *operate, const char *what) {
    struct call call = read_call(mrb);
    sluicegate_decision decision = SG_NEW_DECISION;
    SG_TRY(mrb, operate(ON(call), sg_whole(mrb, "the cost", call.amount), sg_timeout(mrb, what, call.time),
                        &decision, &error));
    return sg_decision(mrb, &decision);
}

static mrb_value limiter_consume(mrb_state *mrb, mrb_value self) {
    return decide(mrb, sluicegate_limiter_consume);
}

static mrb_value limiter_peek(mrb_state *mrb, mrb_value self) {
    return decide(mrb, sluicegate_limiter_peek);
}

static mrb_value limiter_charge(mrb_state *mrb, mrb_value self) {
    return decide(mrb, sluicegate_limiter_charge);
}

static mrb_value limiter_reserve(mrb_state *mrb, mrb_value self) {
    return decide_within(mrb, sluicegate_limiter_reserve, "max_wait");
}

static mrb_value limiter_wait(mrb_state *mrb, mrb_value self) {
    return decide_within(mrb, sluicegate_limiter_wait, "the timeout");
}

static mrb_value limiter_refund(mrb_state *mrb, mrb_value self) {
    struct call call = read_call(mrb);
    const int64_t *at = mrb_nil_p(call.time) ? NULL : &(int64_t){sg_whole(mrb, "at", call.time)};
    SG_TRY(mrb, sluicegate_limiter_refund(ON(call), sg_whole(mrb, "the cost", call.amount), at, &error));
    return mrb_nil_value();
}

static mrb_value limiter_block(mrb_state *mrb, mrb_value self) {
    struct call call = read_call(mrb);
    SG_TRY(mrb, sluicegate_limiter_block(ON(call), sg_duration(mrb, "the duration", call.amount), &error));
    return mrb_nil_value();
}

static mrb_value limiter_reset(mrb_state *mrb, mrb_value self) {
    struct call call = read_call(mrb);
    SG_TRY(mrb, sluicegate_limiter_reset(ON(call), &error));
    return mrb_nil_value();
}

static mrb_value limiter_usage(mrb_state *mrb, mrb_value self) {
    struct call call = read_call(mrb);
    struct RData *owner = sg_owner(mrb, &sg_text);
    sluicegate_text *json = NULL;
    SG_TRY(mrb, sluicegate_limiter_usage(ON(call), &json, &error));
    return sg_report(mrb, owner, json);
}

static mrb_value limiter_keys(mrb_state *mrb, mrb_value self) {
    void *limiter;
    mrb_bool blocked;
    mrb_get_args(mrb, "db", &limiter, &sg_limiter, &blocked);
    struct RData *owner = sg_owner(mrb, &sg_keys);
    sluicegate_keys *keys = NULL;
    SG_TRY(mrb, sluicegate_limiter_keys(limiter, blocked, &keys, &error));
    return sg_own(owner, keys);
}

static mrb_value keys_next(mrb_state *mrb, mrb_value self) {
    void *keys;
    mrb_get_args(mrb, "d", &keys, &sg_keys);
    struct RData *owner = sg_owner(mrb, &sg_text);
    sluicegate_text *key = NULL;
    SG_TRY(mrb, sluicegate_keys_next(keys, &key, &error));
    return sg_string(mrb, owner, key);
}

void sg_define_limiter(mrb_state *mrb, struct RClass *native) {
    SG_DEFINE(mrb, native, limiter_new, 5);
    SG_DEFINE(mrb, native, limiter_rules, 1);
    SG_DEFINE(mrb, native, limiter_consume, 3);
    SG_DEFINE(mrb, native, limiter_peek, 3);
    SG_DEFINE(mrb, native, limiter_charge, 3);
    SG_DEFINE(mrb, native, limiter_reserve, 4);
    SG_DEFINE(mrb, native, limiter_wait, 4);
    SG_DEFINE(mrb, native, limiter_refund, 4);
    SG_DEFINE(mrb, native, limiter_block, 3);
    SG_DEFINE(mrb, native, limiter_reset, 2);
    SG_DEFINE(mrb, native, limiter_usage, 2);
    SG_DEFINE(mrb, native, limiter_keys, 2);
    SG_DEFINE(mrb, native, keys_next, 1);
}
