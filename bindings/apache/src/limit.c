#include "limit.h"

#include "text.h"

bool limit_is_namesake(const limit *one, const limit *other) {
    return one->kind == other->kind && strcmp(one->name, other->name) == 0;
}

const char *limiter_make(limiter *made, const limit *limit, const sluicegate_store *store, apr_pool_t *pool) {
    sluicegate_text *error = NULL;
    if (limit->kind == LIMIT_RATE) {
        sluicegate_limiter_options options = {
            .size = sizeof options, .shadow = limit->is_shadow, .on_error = limit->on_error};
        sluicegate_limiter_new(limit->name, limit->rules, store, &options, &made->rate, &error);
    } else {
        sluicegate_in_flight_options options = {.size = sizeof options,
                                                .shadow = limit->is_shadow,
                                                .on_error = limit->on_error,
                                                .lease = limit->lease ? &limit->lease : NULL,
                                                .max_hold = limit->max_hold ? &limit->max_hold : NULL};
        sluicegate_in_flight_limiter_new(limit->name, limit->slots, store, &options, &made->in_flight,
                                         &error);
    }
    return text_take(pool, error);
}

void limiter_free(limiter *limiter) {
    sluicegate_limiter_free(limiter->rate);
    sluicegate_in_flight_limiter_free(limiter->in_flight);
    limiter->rate = NULL;
    limiter->in_flight = NULL;
}

const char *limit_check(const limit *limit, apr_pool_t *pool) {
    sluicegate_store *store = NULL;
    sluicegate_text *error = NULL;
    if (sluicegate_store_open("memory://?size=64KB", &store, &error) != SLUICEGATE_OK) {
        return text_take(pool, error);
    }
    limiter trial = {0};
    const char *fault = limiter_make(&trial, limit, store, pool);
    limiter_free(&trial);
    sluicegate_store_free(store);
    return fault;
}
