#include "request_state.h"

#include "busy.h"
#include "counting.h"

static request_rec *first_of(request_rec *r) {
    while (r->main || r->prev) {
        r = r->main ? r->main : r->prev;
    }
    return r;
}

request_state *request_state_find(request_rec *r) {
    return ap_get_module_config(first_of(r)->request_config, &sluicegate_module);
}

static apr_status_t release_slots(void *data) {
    const request_state *state = data;
    if (busy_now()) {
        return APR_SUCCESS;
    }
    busy_begin();
    for (int i = 0; i < state->applied_limits->nelts; i++) {
        counting_release(state->first, APR_ARRAY_IDX(state->applied_limits, i, applied_limit *));
    }
    busy_end();
    return APR_SUCCESS;
}

request_state *request_state_open(request_rec *r) {
    request_state *opened = request_state_find(r);
    if (opened) {
        return opened;
    }
    request_rec *first = first_of(r);
    opened = apr_palloc(first->pool, sizeof *opened);
    *opened = (request_state){.first = first,
                              .route.stages = apr_array_make(first->pool, 1, sizeof(request_rec *)),
                              .applied_limits = apr_array_make(first->pool, 2, sizeof(applied_limit *)),
                              .header_names = apr_array_make(first->pool, 2, sizeof(const char *))};
    ap_set_module_config(first->request_config, &sluicegate_module, opened);
    // Unlike the log phase, this runs for every request. Before the other cleanups, it can still log.
    apr_pool_pre_cleanup_register(first->pool, opened, release_slots);
    return opened;
}

static void undo_all(const request_rec *r, const apr_array_header_t *applied_limits) {
    for (int i = 0; i < applied_limits->nelts; i++) {
        counting_undo(r, APR_ARRAY_IDX(applied_limits, i, applied_limit *));
    }
}

// A replaced applied limit goes back first, since it may be on the same record as its successor.
static void drop_namesake(request_state *state, const request_rec *r, const limit *limit) {
    applied_limit **replaced = applied_limit_find(state->applied_limits, limit);
    if (replaced) {
        counting_undo(r, *replaced);
        *replaced = *(applied_limit **)apr_array_pop(state->applied_limits);
    }
}

static void note_shadow(request_state *state, applied_limit *shadow) {
    if (!state->shadows) {
        state->shadows = apr_array_make(state->first->pool, 1, sizeof(applied_limit *));
    }
    applied_limit **replaced = applied_limit_find(state->shadows, shadow->limit);
    *(replaced ? replaced : (applied_limit **)apr_array_push(state->shadows)) = shadow;
}

int request_state_take(request_state *state, request_rec *r, const apr_array_header_t *applied_limits) {
    for (int i = 0; i < applied_limits->nelts; i++) {
        drop_namesake(state, r, APR_ARRAY_IDX(applied_limits, i, applied_limit *)->limit);
    }
    int status = counting_take(r, applied_limits);
    for (int i = 0; i < applied_limits->nelts; i++) {
        applied_limit *each = APR_ARRAY_IDX(applied_limits, i, applied_limit *);
        if (each->limit->is_shadow && each->has_decision) {
            note_shadow(state, each);
        }
    }
    if (status == OK) {
        apr_array_cat(state->applied_limits, applied_limits);
        return OK;
    }
    undo_all(r, applied_limits);
    for (int i = 0; i < applied_limits->nelts; i++) {
        const applied_limit *each = APR_ARRAY_IDX(applied_limits, i, applied_limit *);
        if (each->has_decision && !each->decision.allowed) {
            state->refusal = each;
        }
    }
    return status;
}

void request_state_keep_charges(request_state *state) {
    for (int i = 0; i < state->applied_limits->nelts; i++) {
        APR_ARRAY_IDX(state->applied_limits, i, applied_limit *)->is_charged = false;
    }
}

void request_state_undo(request_state *state, const request_rec *r) {
    undo_all(r, state->applied_limits);
    apr_array_clear(state->applied_limits);
}
