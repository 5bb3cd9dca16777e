// The library's texts, as strings in a pool.

#ifndef TEXT_H
#define TEXT_H

#include "module.h"

// Copies the text and frees it. NULL stays NULL, so a call's `error` becomes a directive's result.
static inline char *text_take(apr_pool_t *pool, sluicegate_text *text) {
    if (!text) {
        return NULL;
    }
    char *copy = apr_pstrdup(pool, sluicegate_text_data(text));
    sluicegate_text_free(text);
    return copy;
}

#endif
