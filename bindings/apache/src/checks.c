#include "checks.h"

#include "ledger.h"
#include "logging.h"
#include "report.h"
#include "scope.h"
#include "site.h"

// The handler by which mod_rewrite makes an internal redirect, and which serves nothing.
#define REWRITE_HANDLER "redirect-handler"

typedef struct {
    ledger *ledger;
    request_rec *r;
    bool is_before_login;
    // Of `claim *`: those that apply, and those of them that the ledger lacks.
    apr_array_header_t *met, *wanted;
} check;

static request_rec *main_of(request_rec *r) {
    while (r->main) {
        r = r->main;
    }
    return r;
}

static bool is_error_page(request_rec *r) {
    return main_of(r)->prev && main_of(r)->status != HTTP_OK;
}

// A redirect's target replaces what a name has counted. A part of a page doesn't, and an error page gets no
// refund: that would pardon a failed login.
static bool is_settled(const check *check, const limit *limit) {
    bool keeps_charges = check->r->main || (limit->kind == LIMIT_RATE && is_error_page(check->r));
    return claim_find(check->met, limit) || (keeps_charges && claim_find(check->ledger->claims, limit));
}

static bool is_held(const ledger *ledger, const claim *wanted) {
    claim **held = claim_find(ledger->claims, wanted->limit);
    return held && (*held)->limit == wanted->limit && strcmp((*held)->key, wanted->key) == 0;
}

static int meet_limit(check *check, const limit *limit, request_rec *view) {
    claim *made = NULL;
    const char *fault = claim_make(&made, limit, view, check->ledger->first->pool);
    if (!made) {
        return fault ? logging_failure(check->r, limit, fault, HTTP_INTERNAL_SERVER_ERROR) : OK;
    }
    if ((fault = site_open(site_of(check->r->server), check->r->pool))) {
        return logging_failure(check->r, limit, fault, HTTP_SERVICE_UNAVAILABLE);
    }
    APR_ARRAY_PUSH(check->met, claim *) = made;
    if (!is_held(check->ledger, made)) {
        APR_ARRAY_PUSH(check->wanted, claim *) = made;
    }
    return OK;
}

// mod_proxy puts the query in the file name, where any client could vary it.
static char *file_of(const request_rec *r) {
    return r->proxyreq && r->filename ? apr_pstrndup(r->pool, r->filename, strcspn(r->filename, "?"))
                                      : r->filename;
}

static int meet_stage(check *check, const request_rec *stage) {
    // A stage that was redirected has no file of its own.
    request_rec view = *stage;
    view.filename = file_of(check->r);
    view.user = stage->user ? stage->user : check->ledger->user;

    const scope *scope = scope_of(stage);
    int status = OK;
    for (int i = 0; scope_has_limits(scope) && i < scope->limits->nelts && status == OK; i++) {
        const limit *each = APR_ARRAY_IDX(scope->limits, i, const limit *);
        bool is_due = !check->is_before_login || (each->kind == LIMIT_RATE && !each->needs_user);
        if (is_due && !is_settled(check, each)) {
            status = meet_limit(check, each, &view);
        }
    }
    return status;
}

// Newest first, so that a target's limit wins over its namesake on the way there.
static int meet_earlier_stages(check *check) {
    int status = OK;
    for (request_rec **stage; status == OK && (stage = apr_array_pop(check->ledger->stages));) {
        if ((*stage)->uri != check->r->uri || (*stage)->per_dir_config != check->r->per_dir_config) {
            status = meet_stage(check, *stage);
        }
    }
    return status;
}

static int decide(ledger *ledger, request_rec *r, bool is_before_login) {
    check check = {.ledger = ledger,
                   .r = r,
                   .is_before_login = is_before_login,
                   .met = apr_array_make(r->pool, 2, sizeof(claim *)),
                   .wanted = apr_array_make(r->pool, 2, sizeof(claim *))};
    ledger->refusal = NULL;
    int status = meet_stage(&check, r);
    if (status == OK && !is_before_login && !r->main) {
        status = meet_earlier_stages(&check);
    }
    if (status == OK) {
        status = ledger_take(ledger, r, check.wanted);
    }
    // When only a part or an error page is refused, the client has still had its answer.
    if (status != OK && !r->main && !is_error_page(r)) {
        ledger_undo(ledger, r);
    }
    return status;
}

static int run(request_rec *r, bool is_before_login) {
    ledger *ledger = scope_has_limits(scope_of(r)) ? ledger_open(r) : ledger_find(r);
    if (!ledger) {
        return DECLINED;
    }
    bool is_part = r->main && ledger->has_reached_handler;
    // A directory listing looks up each entry, and serves none.
    if (is_part && is_before_login) {
        return DECLINED;
    }
    ledger->has_reached_handler |= !is_before_login;

    int status = OK;
    // The page that explains a refusal is not refused in its turn.
    if (!(ledger->is_refused && is_error_page(r))) {
        status = decide(ledger, r, is_before_login);
        ledger->is_refused = status != OK && !is_part;
    }
    if (!is_part) {
        report_publish(ledger, main_of(r));
    }
    return status == OK ? DECLINED : status;
}

int checks_before_login(request_rec *r) {
    return run(r, true);
}

int checks_note_stage(request_rec *r) {
    if (!scope_has_limits(scope_of(r))) {
        return DECLINED;
    }
    ledger *ledger = ledger_open(r);
    if (!r->main) {
        APR_ARRAY_PUSH(ledger->stages, request_rec *) = apr_pmemdup(r->pool, r, sizeof *r);
    } else if (r->user) {
        ledger->user = apr_pstrdup(ledger->first->pool, r->user);
    }
    return DECLINED;
}

int checks_before_handler(request_rec *r) {
    return strcmp(r->handler, REWRITE_HANDLER) == 0 ? DECLINED : run(r, false);
}
