#include "logging.h"

// Apache cuts a long line short, which would lose what follows the key.
enum { MAX_KEY_BYTES = 256 };

static const char *describe(const request_rec *r, const applied_limit *applied) {
    const char *start = apr_pstrndup(r->pool, applied->key, MAX_KEY_BYTES);
    return apr_psprintf(r->pool, "%s, key \"%s\"%s", applied->limit->name, ap_escape_logitem(r->pool, start),
                        applied->key[strlen(start)] ? "..." : "");
}

void logging_refusal(const request_rec *r, const applied_limit *applied) {
    ap_log_rerror(APLOG_MARK, APLOG_WARNING, 0, r, "%s by %s: %s",
                  applied->limit->is_shadow ? "would be refused" : "refused", describe(r, applied),
                  sluicegate_reason_name(applied->decision.reason));
}

void logging_slot(const request_rec *r, const applied_limit *applied, const char *verb, int64_t count) {
    if (APLOGrinfo(r)) {
        const char *number = count < 0 ? "?" : apr_psprintf(r->pool, "%" APR_INT64_T_FMT, count);
        ap_log_rerror(APLOG_MARK, APLOG_INFO, 0, r, "%s %s: %s of %" APR_INT64_T_FMT " in flight", verb,
                      describe(r, applied), number, applied->decision.limit);
    }
}

int logging_failure(const request_rec *r, const limit *limit, const char *fault, int status) {
    ap_log_rerror(APLOG_MARK, APLOG_ERR, 0, r, "can't count under %s: %s", limit ? limit->name : "its limits",
                  fault);
    return limit && limit->is_shadow ? OK : status;
}
