// A host's plugin, which is linked with the library and later unloaded.

#include "../async_call.h"

#include <string.h>

sluicegate_status start_a_call(const char *url, sluicegate_call_callback callback, void *context) {
    sluicegate_store *store = NULL;
    sluicegate_limiter *api = NULL;
    sluicegate_decision decision = {.size = sizeof decision};
    sluicegate_reply reply = {.size = sizeof reply, .decision = &decision};
    sluicegate_store_open(url, &store, NULL);
    sluicegate_limiter_new("api", "5/hour", store, NULL, &api, NULL);
    sluicegate_status status =
        sluicegate_call_start(&CALL(CONSUME, ON(api, "a"), .cost = 1), callback, context, &reply, NULL);
    sluicegate_limiter_free(api);
    sluicegate_store_free(store);
    return status;
}
