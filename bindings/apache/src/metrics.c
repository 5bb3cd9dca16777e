#include "metrics.h"

#include "busy.h"
#include "text.h"

#define METRICS_HANDLER "sluicegate-metrics"

int metrics_serve(request_rec *r) {
    if (strcmp(r->handler, METRICS_HANDLER) != 0) {
        return DECLINED;
    }
    // To Apache, a HEAD is a GET too.
    ap_allow_standard_methods(r, REPLACE_ALLOW, M_GET, -1);
    if (r->method_number != M_GET) {
        return HTTP_METHOD_NOT_ALLOWED;
    }
    sluicegate_text *text = NULL, *error = NULL;
    busy_begin();
    sluicegate_metrics(&text, &error);
    const char *body = text_take(r->pool, text), *fault = text_take(r->pool, error);
    busy_end();
    if (!body) {
        ap_log_rerror(APLOG_MARK, APLOG_ERR, 0, r, "can't read the metrics: %s", fault);
        return HTTP_INTERNAL_SERVER_ERROR;
    }
    ap_set_content_type(r, "text/plain; version=0.0.4; charset=utf-8");
    ap_rputs(body, r);
    return OK;
}
