#include "route.h"

#include "scope.h"

static request_rec *stage_at(const route *route, int position) {
    return APR_ARRAY_IDX(route->stages, position, request_rec *);
}

// NULL unless the last stage is a copy of `r`, which may since have been redirected in place.
static request_rec *copy_of(const route *route, const request_rec *r) {
    request_rec *last = route->stages->nelts > 0 ? stage_at(route, route->stages->nelts - 1) : NULL;
    return last && last->request_config == r->request_config ? last : NULL;
}

void route_note(route *route, request_rec *r) {
    request_rec *copy = copy_of(route, r);
    if (copy && copy->uri == r->uri && copy->per_dir_config == r->per_dir_config) {
        *copy = *r;
    } else {
        APR_ARRAY_PUSH(route->stages, request_rec *) = apr_pmemdup(r->pool, r, sizeof *r);
    }
}

void route_note_variables(route *route, const request_rec *r) {
    request_rec *copy = copy_of(route, r);
    if (copy) {
        copy->subprocess_env = r->subprocess_env;
    }
}

// Apache takes /search/../health for /health, but a front controller routes by what the client wrote.
static bool has_plain_path(const request_rec *r) {
    const char *line = r->the_request;
    ap_getword_white(r->pool, &line);
    char *path = apr_pstrndup(r->pool, line, strcspn(line, "? "));
    if (ap_unescape_url(path) != OK || strstr(path, "//")) {
        return false;
    }
    const char *segments = apr_pstrcat(r->pool, path, "/", NULL);
    return !strstr(segments, "/./") && !strstr(segments, "/../");
}

// An exemption lasts until a `Sluicegate on` that the exempt stage was outside of.
static bool passes_exemption(const request_rec *exempt, const scope *later) {
    bool is_ended = later->switch_line && !scope_is_under(scope_of(exempt), later->switch_line);
    return !is_ended && has_plain_path(exempt);
}

const request_rec *route_origin(const route *route, int position, const limit *limit) {
    const request_rec *origin = stage_at(route, position);
    const scope *later = scope_of(origin);
    while (position-- > 0) {
        const request_rec *stage = stage_at(route, position);
        const scope *earlier = scope_of(stage);
        if (!scope_is_under(earlier, limit)) {
            continue;
        }
        if (earlier->is_off ? passes_exemption(stage, later) : scope_find_by_name(earlier, limit) != limit) {
            return NULL;
        }
        origin = earlier->is_off ? origin : stage;
    }
    return origin;
}

// mod_proxy puts the query in the file name, where any client could vary it.
static char *file_of(const request_rec *r) {
    return r->proxyreq && r->filename ? apr_pstrndup(r->pool, r->filename, strcspn(r->filename, "?"))
                                      : r->filename;
}

request_rec route_view(const route *route, const request_rec *stage, const request_rec *target) {
    request_rec view = *stage;
    view.filename = file_of(target);
    view.finfo = target->finfo;
    view.content_type = target->content_type;
    view.handler = target->handler;
    if (!stage->user && (view.user = target->user ? target->user : route->user)) {
        view.ap_auth_type = target->ap_auth_type;
        view.subprocess_env = apr_table_overlay(target->pool, stage->subprocess_env, target->subprocess_env);
        view.notes = apr_table_overlay(target->pool, stage->notes, target->notes);
    }
    return view;
}
