// Decisions, and what HTTP needs: their headers, and a client's key.

#include "gem.h"

#include <string.h>

mrb_value sg_decision(mrb_state *mrb, const sluicegate_decision *decision) {
    mrb_value fields = mrb_hash_new(mrb);
    sg_set(mrb, fields, "allowed", mrb_bool_value(decision->allowed != 0));
    sg_set(mrb, fields, "reason", sg_reason(mrb, decision->reason));
    sg_set(mrb, fields, "rule", sg_number(mrb, decision->rule));
    sg_set(mrb, fields, "limit", sg_number(mrb, decision->limit));
    sg_set(mrb, fields, "remaining", sg_number(mrb, decision->remaining));
    sg_set(mrb, fields, "retry_after",
           decision->retry_after < 0 ? mrb_nil_value() : sg_seconds(mrb, decision->retry_after));
    sg_set(mrb, fields, "reset_after", sg_seconds(mrb, decision->reset_after));
    sg_set(mrb, fields, "delay", sg_seconds(mrb, decision->delay));
    sg_set(mrb, fields, "cost", sg_number(mrb, decision->cost));
    sg_set(mrb, fields, "at", sg_number(mrb, decision->at));
    sg_set(mrb, fields, "degraded", mrb_bool_value(decision->degraded != 0));
    sg_set(mrb, fields, "index", sg_number(mrb, decision->index));
    return mrb_assoc_new(mrb, fields, mrb_str_new(mrb, (const char *)decision, sizeof *decision));
}

static mrb_value decision_headers(mrb_state *mrb, mrb_value self) {
    mrb_value bytes, limiter, style;
    mrb_get_args(mrb, "Soo", &bytes, &limiter, &style);
    sluicegate_decision decision;
    if ((size_t)RSTRING_LEN(bytes) != sizeof decision)
        sg_refuse(mrb, "the decision", "a limiter's", mrb_inspect(mrb, bytes));
    memcpy(&decision, RSTRING_PTR(bytes), sizeof decision);
    struct RData *owner = sg_owner(mrb, &sg_text);
    sluicegate_text *headers = NULL;
    SG_TRY(mrb, sluicegate_decision_headers(&decision, mrb_data_get_ptr(mrb, limiter, &sg_limiter),
                                            sg_setting(mrb, "the style", style), &headers, &error));
    return sg_string(mrb, owner, headers);
}

static mrb_value client_key(mrb_state *mrb, mrb_value self) {
    mrb_value peer_value, header_value, proxies;
    mrb_get_args(mrb, "ooo", &peer_value, &header_value, &proxies);
    struct sg_bytes peer = sg_bytes(mrb, "the peer", peer_value), header = {NULL, 0};
    if (!mrb_nil_p(header_value))
        header = sg_bytes(mrb, "X-Forwarded-For", header_value);
    struct RData *owner = sg_owner(mrb, &sg_text);
    sluicegate_text *key = NULL;
    SG_TRY(mrb, sluicegate_client_key(peer.data, peer.length, header.data, header.length,
                                      sg_optional_setting(mrb, "trusted_proxies", proxies), &key, &error));
    return sg_string(mrb, owner, key);
}

void sg_define_decision(mrb_state *mrb, struct RClass *native) {
    SG_DEFINE(mrb, native, decision_headers, 3);
    SG_DEFINE(mrb, native, client_key, 3);
}
