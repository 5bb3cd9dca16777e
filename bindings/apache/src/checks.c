#include "checks.h"

#include "busy.h"
#include "logging.h"
#include "report.h"
#include "request_state.h"
#include "scope.h"
#include "site.h"

// The handler by which mod_rewrite makes an internal redirect, and which serves nothing.
#define REWRITE_HANDLER "redirect-handler"

typedef struct {
    request_state *state;
    request_rec *r;
    bool is_before_login;
    // Of `applied_limit *`: those that apply, and those of them that the state lacks.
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

// A target's own limit replaces what its name has counted. A part of a page doesn't, and an error page gets
// no refund: that would pardon a failed login.
static bool is_settled(const check *check, const limit *limit) {
    bool keeps_charges = check->r->main || (limit->kind == LIMIT_RATE && is_error_page(check->r));
    return applied_limit_find(check->met, limit) ||
           (keeps_charges && applied_limit_find(check->state->applied_limits, limit));
}

static bool is_held(const request_state *state, const applied_limit *wanted) {
    applied_limit **held = applied_limit_find(state->applied_limits, wanted->limit);
    return held && (*held)->limit == wanted->limit && strcmp((*held)->key, wanted->key) == 0;
}

static int meet_limit(check *check, const limit *limit, request_rec *view) {
    applied_limit *made = NULL;
    const char *fault = applied_limit_make(&made, limit, view, check->state->first->pool);
    if (!made) {
        return fault ? logging_failure(check->r, limit, fault, HTTP_INTERNAL_SERVER_ERROR) : OK;
    }
    if ((fault = site_open(site_of(check->r->server), check->r->pool))) {
        return logging_failure(check->r, limit, fault, HTTP_SERVICE_UNAVAILABLE);
    }
    APR_ARRAY_PUSH(check->met, applied_limit *) = made;
    if (!is_held(check->state, made)) {
        APR_ARRAY_PUSH(check->wanted, applied_limit *) = made;
    }
    return OK;
}

static int meet_stage(check *check, int position) {
    const route *route = &check->state->route;
    const scope *scope = scope_of(APR_ARRAY_IDX(route->stages, position, request_rec *));
    int status = OK;
    for (int i = 0; scope_has_limits(scope) && i < scope->limits->nelts && status == OK; i++) {
        const limit *each = APR_ARRAY_IDX(scope->limits, i, const limit *);
        bool is_due = !check->is_before_login || (each->kind == LIMIT_RATE && !each->needs_user);
        const request_rec *origin = route_origin(route, position, each);
        if (is_due && origin && !is_settled(check, each)) {
            request_rec view = route_view(route, origin, check->r);
            status = meet_limit(check, each, &view);
        }
    }
    return status;
}

// Newest first, so that a target's own limit wins over its namesake on the way there.
static int meet_stages(check *check) {
    route *route = &check->state->route;
    // A subrequest is a side trip, and a request that has yet to log in is noted once it has.
    bool is_passing = check->r->main || check->is_before_login;
    if (is_passing) {
        APR_ARRAY_PUSH(route->stages, request_rec *) = check->r;
    } else {
        route_note(route, check->r);
    }
    int status = OK;
    for (int i = route->stages->nelts - 1; i >= route->checked && status == OK; i--) {
        status = meet_stage(check, i);
    }
    if (is_passing) {
        apr_array_pop(route->stages);
    } else {
        route->checked = route->stages->nelts;
    }
    return status;
}

static int decide(request_state *state, request_rec *r, bool is_before_login) {
    check check = {.state = state,
                   .r = r,
                   .is_before_login = is_before_login,
                   .met = apr_array_make(r->pool, 2, sizeof(applied_limit *)),
                   .wanted = apr_array_make(r->pool, 2, sizeof(applied_limit *))};
    state->refusal = NULL;
    int status = meet_stages(&check);
    if (status == OK) {
        status = request_state_take(state, r, check.wanted);
    }
    // The handler now does its work, whatever becomes of a redirect that it answers with.
    if (status == OK && !is_before_login) {
        request_state_keep_charges(state);
    }
    // When only a part or an error page is refused, the client has still had its answer.
    if (status != OK && !r->main && !is_error_page(r)) {
        request_state_undo(state, r);
    }
    return status;
}

static int run(request_rec *r, bool is_before_login) {
    request_state *state = scope_has_limits(scope_of(r)) ? request_state_open(r) : request_state_find(r);
    if (!state) {
        return DECLINED;
    }
    bool is_part = r->main && state->has_reached_handler;
    // A directory listing looks up each entry, and serves none.
    if (is_part && is_before_login) {
        return DECLINED;
    }
    state->has_reached_handler |= !is_before_login;

    int status = OK;
    busy_begin();
    // The page that explains a refusal is not refused in its turn.
    if (!(state->is_refused && is_error_page(r))) {
        status = decide(state, r, is_before_login);
        state->is_refused = status != OK && !is_part;
    }
    if (!is_part) {
        report_publish(state, main_of(r));
    }
    busy_end();
    return status == OK ? DECLINED : status;
}

int checks_before_login(request_rec *r) {
    return run(r, true);
}

int checks_note_stage(request_rec *r) {
    // An exempt stage is noted too, for the sake of its target.
    if (apr_is_empty_array(scope_of(r)->limits)) {
        return DECLINED;
    }
    request_state *state = request_state_open(r);
    if (!r->main) {
        route_note(&state->route, r);
    } else if (r->user) {
        state->route.user = apr_pstrdup(state->first->pool, r->user);
    }
    return DECLINED;
}

int checks_note_variables(request_rec *r) {
    request_state *state = request_state_find(r);
    if (state) {
        route_note_variables(&state->route, r);
    }
    return DECLINED;
}

int checks_before_handler(request_rec *r) {
    return strcmp(r->handler, REWRITE_HANDLER) == 0 ? DECLINED : run(r, false);
}
