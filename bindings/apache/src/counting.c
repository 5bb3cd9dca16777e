#include "counting.h"

#include "logging.h"
#include "text.h"

// What sluicegate_items_consume takes.
enum { MAX_ITEMS = 16 };

static int judge(const request_rec *r, applied_limit *applied, const sluicegate_decision *decision) {
    applied->has_decision = true;
    applied->decision = *decision;
    if (decision->reason != SLUICEGATE_REASON_OK) {
        logging_refusal(r, applied);
    }
    if (decision->allowed) {
        return OK;
    }
    return decision->reason == SLUICEGATE_REASON_STORE_ERROR ? HTTP_SERVICE_UNAVAILABLE
                                                             : applied->limit->status;
}

static int fail(const request_rec *r, const limit *limit, sluicegate_text *error) {
    return logging_failure(r, limit, text_take(r->pool, error), HTTP_INTERNAL_SERVER_ERROR);
}

static void fill(sluicegate_item *items, applied_limit *const *group, size_t count) {
    for (size_t i = 0; i < count; i++) {
        items[i] = (sluicegate_item){.size = sizeof *items,
                                     .limiter = group[i]->limiter->rate,
                                     .key = group[i]->key,
                                     .key_length = strlen(group[i]->key),
                                     .cost = 1};
    }
}

// Also serves a bucket's delay.
static sluicegate_status call_store(applied_limit *const *group, size_t count, sluicegate_decision *decision,
                                    sluicegate_text **error) {
    sluicegate_item items[MAX_ITEMS] = {0};
    fill(items, group, count);
    // One limit is the usual case, for which the library has a much shorter path.
    sluicegate_status status = count == 1 ? sluicegate_limiter_consume(items->limiter, items->key,
                                                                       items->key_length, 1, decision, error)
                                          : sluicegate_items_consume(items, count, decision, error);
    return status == SLUICEGATE_OK && decision->delay > 0
               ? sluicegate_items_delay(items, count, decision, error)
               : status;
}

// All or nothing.
static int consume(request_rec *r, applied_limit *const *group, size_t count) {
    sluicegate_decision decision = {.size = sizeof decision};
    sluicegate_text *error = NULL;
    if (call_store(group, count, &decision, &error) != SLUICEGATE_OK) {
        return fail(r, count == 1 ? group[0]->limit : NULL, error);
    }
    for (size_t i = 0; i < count; i++) {
        group[i]->is_charged = decision.cost > 0;
        group[i]->charged_at = decision.at;
    }
    return judge(r, group[decision.index], &decision);
}

static int consume_enforced(request_rec *r, const apr_array_header_t *applied_limits) {
    applied_limit *group[MAX_ITEMS];
    size_t count = 0;
    int status = OK;
    for (int i = 0; i < applied_limits->nelts && status == OK; i++) {
        applied_limit *each = APR_ARRAY_IDX(applied_limits, i, applied_limit *);
        if (each->limit->kind == LIMIT_RATE && !each->limit->is_shadow) {
            group[count++] = each;
        }
        if (count == MAX_ITEMS || (count > 0 && i == applied_limits->nelts - 1)) {
            status = consume(r, group, count);
            count = 0;
        }
    }
    return status;
}

static int acquire(request_rec *r, applied_limit *applied) {
    sluicegate_grant grant = {.size = sizeof grant};
    sluicegate_text *error = NULL;
    if (sluicegate_in_flight_limiter_acquire(applied->limiter->in_flight, applied->key, strlen(applied->key),
                                             0, &grant, &error) != SLUICEGATE_OK) {
        return fail(r, applied->limit, error);
    }
    sluicegate_decision decision = {
        .allowed = grant.allowed, .reason = grant.reason, .limit = grant.limit, .remaining = grant.remaining};
    int status = judge(r, applied, &decision);
    if ((applied->lease = grant.lease)) {
        logging_slot(r, applied, "acquired", grant.count);
    }
    return status;
}

// Whether every rate limit would admit the request now, with no delay.
static bool has_room(const apr_array_header_t *applied_limits) {
    for (int i = 0; i < applied_limits->nelts; i++) {
        const applied_limit *each = APR_ARRAY_IDX(applied_limits, i, applied_limit *);
        sluicegate_decision decision = {.size = sizeof decision};
        if (each->limit->kind == LIMIT_RATE &&
            (sluicegate_limiter_peek(each->limiter->rate, each->key, strlen(each->key), 1, &decision, NULL) !=
                 SLUICEGATE_OK ||
             !decision.allowed || decision.delay > 0)) {
            return false;
        }
    }
    return true;
}

static bool needs_slots(const apr_array_header_t *applied_limits) {
    for (int i = 0; i < applied_limits->nelts; i++) {
        if (APR_ARRAY_IDX(applied_limits, i, applied_limit *)->limit->kind == LIMIT_IN_FLIGHT) {
            return true;
        }
    }
    return false;
}

static int acquire_all(request_rec *r, const apr_array_header_t *applied_limits) {
    int status = OK;
    for (int i = 0; i < applied_limits->nelts && status == OK; i++) {
        applied_limit *each = APR_ARRAY_IDX(applied_limits, i, applied_limit *);
        if (each->limit->kind == LIMIT_IN_FLIGHT) {
            status = acquire(r, each);
        }
    }
    return status;
}

// A client who is over a rate limit, or is being delayed, keeps nobody from a slot. Any other request takes
// its slots before it is counted, so that requests which find none can't start a block. That is
// so whatever its line's rules are, since an override may have a `block=` that they lack.
int counting_take(request_rec *r, const apr_array_header_t *applied_limits) {
    bool slots_first = needs_slots(applied_limits) && has_room(applied_limits);
    int status = slots_first ? acquire_all(r, applied_limits) : OK;
    if (status == OK) {
        status = consume_enforced(r, applied_limits);
    }
    if (status == OK && !slots_first) {
        status = acquire_all(r, applied_limits);
    }
    for (int i = 0; i < applied_limits->nelts && status == OK; i++) {
        applied_limit *each = APR_ARRAY_IDX(applied_limits, i, applied_limit *);
        if (each->limit->kind == LIMIT_RATE && each->limit->is_shadow) {
            // In a group, its decision would go unreported.
            status = consume(r, &each, 1);
        }
    }
    return status;
}

void counting_release(const request_rec *r, applied_limit *applied) {
    if (applied->lease) {
        int64_t count = -1;
        sluicegate_lease_release(applied->lease, &count, NULL);
        applied->lease = NULL;
        logging_slot(r, applied, "released", count);
    }
}

void counting_undo(const request_rec *r, applied_limit *applied) {
    counting_release(r, applied);
    if (applied->is_charged) {
        // The library logs an outage, and a lost refund only leaves the limit stricter.
        sluicegate_limiter_refund(applied->limiter->rate, applied->key, strlen(applied->key), 1,
                                  &applied->charged_at, NULL);
        applied->is_charged = false;
    }
}
