// In-flight limiters and their leases.

#include "gem.h"

SG_HANDLE_TYPE(in_flight_limiter);
SG_HANDLE_TYPE(lease);

// A lease that the library keeps under a request's id, so collecting the object must not release it.
static const mrb_data_type kept_lease = {"sluicegate_lease", NULL};

static mrb_value in_flight_new(mrb_state *mrb, mrb_value self) {
    mrb_value name, limit, store, on_error, lease, max_hold;
    mrb_bool shadow;
    mrb_get_args(mrb, "ooobooo", &name, &limit, &store, &shadow, &on_error, &lease, &max_hold);
    sluicegate_in_flight_options options = {
        .size = sizeof options,
        .shadow = shadow,
        .on_error = sg_optional_setting(mrb, "on_error", on_error),
        .lease = mrb_nil_p(lease) ? NULL : &(int64_t){sg_duration(mrb, "the lease time", lease)},
        .max_hold = mrb_nil_p(max_hold) ? NULL : &(int64_t){sg_duration(mrb, "max_hold", max_hold)},
    };
    struct RData *owner = sg_owner(mrb, &sg_in_flight_limiter);
    sluicegate_in_flight_limiter *limiter = NULL;
    SG_TRY(mrb, sluicegate_in_flight_limiter_new(
                    sg_setting(mrb, "the name", name), sg_whole(mrb, "the limit", limit),
                    mrb_data_get_ptr(mrb, store, &sg_store), &options, &limiter, &error));
    return sg_own(owner, limiter);
}

// The fields, and the lease's handle.
static mrb_value granted(mrb_state *mrb, struct RData *owner, const sluicegate_grant *grant) {
    mrb_value handle = sg_own(owner, grant->lease), fields = mrb_hash_new(mrb);
    sg_set(mrb, fields, "allowed", mrb_bool_value(grant->allowed != 0));
    sg_set(mrb, fields, "reason", sg_reason(mrb, grant->reason));
    sg_set(mrb, fields, "limit", sg_number(mrb, grant->limit));
    sg_set(mrb, fields, "remaining", sg_number(mrb, grant->remaining));
    sg_set(mrb, fields, "degraded", mrb_bool_value(grant->degraded != 0));
    return mrb_assoc_new(mrb, fields, handle);
}

static mrb_value in_flight_acquire(mrb_state *mrb, mrb_value self) {
    void *limiter;
    mrb_value key_value, timeout;
    mrb_get_args(mrb, "doo", &limiter, &sg_in_flight_limiter, &key_value, &timeout);
    struct sg_bytes key = sg_bytes(mrb, "the key", key_value);
    struct RData *owner = sg_owner(mrb, &sg_lease);
    sluicegate_grant grant = {.size = sizeof grant};
    SG_TRY(mrb, sluicegate_in_flight_limiter_acquire(
                    limiter, key.data, key.length, sg_timeout(mrb, "the timeout", timeout), &grant, &error));
    return granted(mrb, owner, &grant);
}

static mrb_value in_flight_acquire_for(mrb_state *mrb, mrb_value self) {
    void *limiter;
    mrb_value id_value, key_value, timeout;
    mrb_get_args(mrb, "dooo", &limiter, &sg_in_flight_limiter, &id_value, &key_value, &timeout);
    struct sg_bytes id = sg_bytes(mrb, "the request's id", id_value);
    struct sg_bytes key = sg_bytes(mrb, "the key", key_value);
    struct RData *owner = sg_owner(mrb, &kept_lease);
    sluicegate_grant grant = {.size = sizeof grant};
    SG_TRY(mrb,
           sluicegate_in_flight_limiter_acquire_for(limiter, id.data, id.length, key.data, key.length,
                                                    sg_timeout(mrb, "the timeout", timeout), &grant, &error));
    return granted(mrb, owner, &grant);
}

static mrb_value in_flight_release_for(mrb_state *mrb, mrb_value self) {
    void *limiter;
    mrb_value id_value;
    mrb_get_args(mrb, "do", &limiter, &sg_in_flight_limiter, &id_value);
    struct sg_bytes id = sg_bytes(mrb, "the request's id", id_value);
    int64_t count = -1;
    SG_TRY(mrb, sluicegate_in_flight_limiter_release_for(limiter, id.data, id.length, &count, &error));
    return count < 0 ? mrb_nil_value() : sg_number(mrb, count);
}

static sluicegate_lease *read_lease(mrb_state *mrb) {
    mrb_value handle;
    mrb_get_args(mrb, "o", &handle);
    mrb_bool is_kept = mrb_type(handle) == MRB_TT_DATA && DATA_TYPE(handle) == &kept_lease;
    return mrb_data_get_ptr(mrb, handle, is_kept ? &kept_lease : &sg_lease);
}

static mrb_value lease_renew(mrb_state *mrb, mrb_value self) {
    uint32_t is_live = 0;
    SG_TRY(mrb, sluicegate_lease_renew(read_lease(mrb), &is_live, &error));
    return mrb_bool_value(is_live != 0);
}

static mrb_value lease_release(mrb_state *mrb, mrb_value self) {
    SG_TRY(mrb, sluicegate_lease_release(read_lease(mrb), NULL, &error));
    return mrb_nil_value();
}

void sg_define_in_flight(mrb_state *mrb, struct RClass *native) {
    SG_DEFINE(mrb, native, in_flight_new, 7);
    SG_DEFINE(mrb, native, in_flight_acquire, 3);
    SG_DEFINE(mrb, native, in_flight_acquire_for, 4);
    SG_DEFINE(mrb, native, in_flight_release_for, 2);
    SG_DEFINE(mrb, native, lease_renew, 1);
    SG_DEFINE(mrb, native, lease_release, 1);
}
