#include "report.h"

// Room for most limits' headers.
enum { USUAL_HEADERS = 128 };

static bool is_tighter(const claim *one, const claim *other) {
    bool refuses = one->decision.reason != SLUICEGATE_REASON_OK;
    bool other_refuses = other->decision.reason != SLUICEGATE_REASON_OK;
    return refuses == other_refuses ? one->decision.remaining < other->decision.remaining : refuses;
}

static bool has_headers(const claim *claim) {
    return claim->limit->kind == LIMIT_RATE && !claim->limit->is_shadow;
}

static const claim *deciding_claim(const ledger *ledger, bool is_for_headers) {
    if (ledger->refusal) {
        return !is_for_headers || has_headers(ledger->refusal) ? ledger->refusal : NULL;
    }
    const claim *tightest = NULL;
    for (int i = 0; i < ledger->claims->nelts; i++) {
        const claim *each = APR_ARRAY_IDX(ledger->claims, i, claim *);
        if (each->has_decision && (!is_for_headers || has_headers(each)) &&
            (!tightest || is_tighter(each, tightest))) {
            tightest = each;
        }
    }
    return tightest;
}

static char *header_lines(apr_pool_t *pool, const claim *claim) {
    for (size_t room = USUAL_HEADERS, length = 0;; room = length) {
        char *lines = apr_palloc(pool, room + 1);
        sluicegate_decision_write_headers(&claim->decision, claim->limiter->rate, claim->header_style, lines,
                                          room, &length, NULL);
        if (length <= room) {
            lines[length] = '\0';
            return lines;
        }
    }
}

// `err_headers_out` is sent with any status, and lasts through redirects.
static void set_headers(ledger *ledger, request_rec *r, const claim *claim) {
    for (const char **name; (name = apr_array_pop(ledger->header_names));) {
        apr_table_unset(r->err_headers_out, *name);
    }
    if (!claim || (claim->header_style && strcmp(claim->header_style, "none") == 0)) {
        return;
    }
    char *line = header_lines(r->pool, claim), *value, *end;
    for (; (value = strchr(line, ':')) && (end = strchr(value, '\r')); line = end + strlen("\r\n")) {
        *value = *end = '\0';
        apr_table_setn(r->err_headers_out, line, value + strlen(": "));
        APR_ARRAY_PUSH(ledger->header_names, const char *) = line;
    }
}

static void set_variables(request_rec *r, const claim *claim) {
    if (claim) {
        apr_table_t *variables = r->subprocess_env;
        apr_table_setn(variables, "SLUICEGATE_NAME", claim->limit->name);
        apr_table_setn(variables, "SLUICEGATE_KEY", claim->key);
        apr_table_setn(variables, "SLUICEGATE_REASON", sluicegate_reason_name(claim->decision.reason));
        apr_table_setn(variables, "SLUICEGATE_REMAINING", apr_off_t_toa(r->pool, claim->decision.remaining));
    }
}

void report_publish(ledger *ledger, request_rec *r) {
    set_headers(ledger, r, deciding_claim(ledger, true));
    set_variables(r, deciding_claim(ledger, false));
}
