#include "ledger.h"

#include "busy.h"
#include "counting.h"

static request_rec *first_of(request_rec *r) {
    while (r->main || r->prev) {
        r = r->main ? r->main : r->prev;
    }
    return r;
}

ledger *ledger_find(request_rec *r) {
    return ap_get_module_config(first_of(r)->request_config, &sluicegate_module);
}

static apr_status_t release_slots(void *data) {
    const ledger *ledger = data;
    if (busy_now()) {
        return APR_SUCCESS;
    }
    busy_begin();
    for (int i = 0; i < ledger->claims->nelts; i++) {
        counting_release(ledger->first, APR_ARRAY_IDX(ledger->claims, i, claim *));
    }
    busy_end();
    return APR_SUCCESS;
}

ledger *ledger_open(request_rec *r) {
    ledger *opened = ledger_find(r);
    if (opened) {
        return opened;
    }
    request_rec *first = first_of(r);
    opened = apr_palloc(first->pool, sizeof *opened);
    *opened = (ledger){.first = first,
                       .route.stages = apr_array_make(first->pool, 1, sizeof(request_rec *)),
                       .claims = apr_array_make(first->pool, 2, sizeof(claim *)),
                       .header_names = apr_array_make(first->pool, 2, sizeof(const char *))};
    ap_set_module_config(first->request_config, &sluicegate_module, opened);
    // Unlike the log phase, this runs for every request. Before the other cleanups, it can still log.
    apr_pool_pre_cleanup_register(first->pool, opened, release_slots);
    return opened;
}

static void undo_all(const request_rec *r, const apr_array_header_t *claims) {
    for (int i = 0; i < claims->nelts; i++) {
        counting_undo(r, APR_ARRAY_IDX(claims, i, claim *));
    }
}

// A replaced claim goes back first, since it may be on the same record as its successor.
static void drop_namesake(ledger *ledger, const request_rec *r, const limit *limit) {
    claim **replaced = claim_find(ledger->claims, limit);
    if (replaced) {
        counting_undo(r, *replaced);
        *replaced = *(claim **)apr_array_pop(ledger->claims);
    }
}

int ledger_take(ledger *ledger, request_rec *r, const apr_array_header_t *claims) {
    for (int i = 0; i < claims->nelts; i++) {
        drop_namesake(ledger, r, APR_ARRAY_IDX(claims, i, claim *)->limit);
    }
    int status = counting_take(r, claims);
    if (status == OK) {
        apr_array_cat(ledger->claims, claims);
        return OK;
    }
    undo_all(r, claims);
    for (int i = 0; i < claims->nelts; i++) {
        const claim *each = APR_ARRAY_IDX(claims, i, claim *);
        if (each->has_decision && !each->decision.allowed) {
            ledger->refusal = each;
        }
    }
    return status;
}

void ledger_keep_charges(ledger *ledger) {
    for (int i = 0; i < ledger->claims->nelts; i++) {
        APR_ARRAY_IDX(ledger->claims, i, claim *)->is_charged = false;
    }
}

void ledger_undo(ledger *ledger, const request_rec *r) {
    undo_all(r, ledger->claims);
    apr_array_clear(ledger->claims);
}
