#include "report.h"

// Room for most limits' headers.
enum { USUAL_HEADERS = 128 };

static bool is_tighter(const applied_limit *one, const applied_limit *other) {
    bool refuses = one->decision.reason != SLUICEGATE_REASON_OK;
    bool other_refuses = other->decision.reason != SLUICEGATE_REASON_OK;
    return refuses == other_refuses ? one->decision.remaining < other->decision.remaining : refuses;
}

static bool has_headers(const applied_limit *applied) {
    return applied->limit->kind == LIMIT_RATE && !applied->limit->is_shadow;
}

static const applied_limit *deciding_claim(const request_state *state, bool is_for_headers) {
    if (state->refusal) {
        return !is_for_headers || has_headers(state->refusal) ? state->refusal : NULL;
    }
    const applied_limit *tightest = NULL;
    for (int i = 0; i < state->applied_limits->nelts; i++) {
        const applied_limit *each = APR_ARRAY_IDX(state->applied_limits, i, applied_limit *);
        if (each->has_decision && (!is_for_headers || has_headers(each)) &&
            (!tightest || is_tighter(each, tightest))) {
            tightest = each;
        }
    }
    return tightest;
}

static char *header_lines(apr_pool_t *pool, const applied_limit *applied) {
    for (size_t room = USUAL_HEADERS, length = 0;; room = length) {
        char *lines = apr_palloc(pool, room + 1);
        sluicegate_decision_write_headers(&applied->decision, applied->limiter->rate, applied->header_style,
                                          lines, room, &length, NULL);
        if (length <= room) {
            lines[length] = '\0';
            return lines;
        }
    }
}

// `err_headers_out` is sent with any status, and lasts through redirects.
static void set_headers(request_state *state, request_rec *r, const applied_limit *applied) {
    for (const char **name; (name = apr_array_pop(state->header_names));) {
        apr_table_unset(r->err_headers_out, *name);
    }
    if (!applied || (applied->header_style && strcmp(applied->header_style, "none") == 0)) {
        return;
    }
    char *line = header_lines(r->pool, applied), *value, *end;
    for (; (value = strchr(line, ':')) && (end = strchr(value, '\r')); line = end + strlen("\r\n")) {
        *value = *end = '\0';
        apr_table_setn(r->err_headers_out, line, value + strlen(": "));
        APR_ARRAY_PUSH(state->header_names, const char *) = line;
    }
}

static void set_variables(request_rec *r, const applied_limit *applied) {
    if (applied) {
        apr_table_t *variables = r->subprocess_env;
        apr_table_setn(variables, "SLUICEGATE_NAME", applied->limit->name);
        apr_table_setn(variables, "SLUICEGATE_KEY", applied->key);
        apr_table_setn(variables, "SLUICEGATE_REASON", sluicegate_reason_name(applied->decision.reason));
        apr_table_setn(variables, "SLUICEGATE_REMAINING",
                       apr_off_t_toa(r->pool, applied->decision.remaining));
    }
}

// Such as "trial=limited,uploads=ok".
static const char *list_shadows(apr_pool_t *pool, const apr_array_header_t *shadows) {
    const char *list = "";
    for (int i = 0; i < shadows->nelts; i++) {
        const applied_limit *each = APR_ARRAY_IDX(shadows, i, applied_limit *);
        list = apr_pstrcat(pool, list, i > 0 ? "," : "", each->limit->name, "=",
                           sluicegate_reason_name(each->decision.reason), NULL);
    }
    return list;
}

void report_publish(request_state *state, request_rec *r) {
    set_headers(state, r, deciding_claim(state, true));
    set_variables(r, deciding_claim(state, false));
    if (state->shadows) {
        apr_table_setn(r->subprocess_env, "SLUICEGATE_SHADOWS", list_shadows(r->pool, state->shadows));
    }
}
