// sluicegate_call_start, on every store.

#include "async_call.h"
#include "check.h"

#include <stdlib.h>

static void reports_are_those_of_the_sync_functions(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "5/hour", store);
    sluicegate_text *expected = NULL;
    struct async_call async;
    OK(run_call(&async, CALL(PING, .handle = store)));
    OK(run_call(&async, CALL(INSPECT, ON(store, "a"), .name = "api")));
    CHECK(text_is(async.text, "null"));
    OK(run_call(&async, CALL(CONSUME, ON(api, "a"), .cost = 2)));
    CHECK(async.text == NULL && async.sleep == 0 && async.decision.size == sizeof async.decision);

    OK(run_call(&async, CALL(USAGE, ON(api, "a"))));
    OK(sluicegate_limiter_usage(api, KEY("a"), &expected, &error));
    CHECK(text_is(async.text, sluicegate_text_data(expected)));
    sluicegate_text_free(expected);
    OK(run_call(&async, CALL(INSPECT, ON(store, "a"), .name = "api")));
    OK(sluicegate_store_inspect(store, "api", KEY("a"), &expected, &error));
    CHECK(text_is(async.text, sluicegate_text_data(expected)));
    sluicegate_text_free(expected);
    sluicegate_limiter_free(api);
}

static void a_listing_gives_each_key_and_then_none(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "5/hour", store);
    sluicegate_keys *keys = NULL;
    struct async_call async;
    OK(run_call(&async, CALL(BLOCK, ON(api, "a"), .duration = SECOND)));
    OK(sluicegate_limiter_keys(api, 0, &keys, &error));
    OK(run_call(&async, CALL(NEXT_KEY, .handle = keys)));
    CHECK(text_is(async.text, "a"));
    OK(run_call(&async, CALL(NEXT_KEY, .handle = keys)));
    CHECK(async.text == NULL);
    sluicegate_keys_free(keys);
    sluicegate_limiter_free(api);
}

static void only_cancelling_undoes_a_wait_that_is_over(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "5/hour", store);
    sluicegate_item item = {sizeof item, api, KEY("a"), 2};
    sluicegate_waiter *kept = NULL, *undone = NULL;
    struct async_call async;
    OK(sluicegate_waiter_new(&item, 1, SECOND, &kept, &error));
    OK(sluicegate_waiter_new(&item, 1, SECOND, &undone, &error));
    OK(run_call(&async, CALL(WAITER_STEP, .handle = kept)));
    CHECK(async.sleep == 0 && async.decision.allowed);
    sluicegate_waiter_free(kept);
    OK(run_call(&async, CALL(WAITER_STEP, .handle = undone)));
    CHECK(used(api, "a") == 4);
    OK(run_call(&async, CALL(WAITER_CANCEL, .handle = undone)));
    CHECK(used(api, "a") == 2);
    HANDLE(run_call(&async, CALL(WAITER_STEP, .handle = undone)), "closed");
    sluicegate_limiter_free(api);
}

static void many_calls_in_flight_are_granted_exactly_the_limit(sluicegate_store *store) {
    static struct async_call async_calls[300];
    sluicegate_limiter *api = new_limiter("api", "100/hour", store);
    uint32_t granted = 0, pending = 0, is_remote = 2;
    for (size_t i = 0; i < 300; i++)
        start_call(&async_calls[i], CALL(CONSUME, ON(api, "a"), .cost = 1));
    sluicegate_limiter_free(api);
    for (size_t i = 0; i < 300; i++) {
        OK(finish_call(&async_calls[i]));
        granted += async_calls[i].decision.allowed;
        pending += async_calls[i].was_pending;
    }
    OK(sluicegate_store_is_remote(store, &is_remote, &error));
    CHECK(granted == 100 && is_remote == (pending > 0));
}

static void never_called(void *context, sluicegate_status status, const sluicegate_reply *reply,
                         sluicegate_text *message) {
    (void)context, (void)status, (void)reply, (void)message;
    abort();
}

static void a_bad_call_fails_at_once_and_counts_nothing(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "5/hour", store);
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_reply reply = {.size = sizeof reply, .decision = &decision};
    sluicegate_reply unsized = {.decision = &decision}, undecided = {.size = sizeof reply};
    sluicegate_call good = CALL(CONSUME, ON(api, "a"), .cost = 1);
    int64_t before_1970 = -1;
    CONFIG(sluicegate_call_start(NULL, never_called, NULL, &reply, &error), "sluicegate_call");
    CONFIG(sluicegate_call_start(&good, NULL, NULL, &reply, &error), "callback");
    CONFIG(sluicegate_call_start(&good, never_called, NULL, NULL, &error), "sluicegate_reply");
    CONFIG(sluicegate_call_start(&good, never_called, NULL, &unsized, &error), "size");
    CONFIG(sluicegate_call_start(&good, never_called, NULL, &undecided, &error), "decision");

    const struct {
        sluicegate_call call;
        sluicegate_status status;
        const char *words;
    } cases[] = {
        {{.operation = SLUICEGATE_CALL_PING, .handle = store}, SLUICEGATE_CONFIG_ERROR, "size"},
        {{.size = sizeof good}, SLUICEGATE_CONFIG_ERROR, "operation"},
        {CALL(CONSUME, .handle = api), SLUICEGATE_CONFIG_ERROR, "key"},
        {CALL(CONSUME, ON(api, "a"), .cost = -1), SLUICEGATE_CONFIG_ERROR, "-1"},
        {CALL(CHARGE, ON(api, "a"), .cost = INT64_MAX), SLUICEGATE_CONFIG_ERROR, "cost"},
        {CALL(RESERVE, ON(api, "a"), .cost = 1, .duration = -1), SLUICEGATE_CONFIG_ERROR, "max_wait"},
        {CALL(REFUND, ON(api, "a"), .at = &before_1970), SLUICEGATE_CONFIG_ERROR, "1970"},
        {CALL(CONSUME_ALL, .count = 1), SLUICEGATE_CONFIG_ERROR, "item"},
        {CALL(INSPECT, ON(store, "a")), SLUICEGATE_CONFIG_ERROR, "name"},
        {CALL(CONSUME, ON(store, "a")), SLUICEGATE_HANDLE_ERROR, "limiter"},
        {CALL(PING, .handle = api), SLUICEGATE_HANDLE_ERROR, "store"},
        {CALL(NEXT_KEY, .handle = api), SLUICEGATE_HANDLE_ERROR, "keys"},
        {CALL(WAITER_CANCEL, .handle = NULL), SLUICEGATE_HANDLE_ERROR, "waiter"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        FAILS(sluicegate_call_start(&cases[i].call, never_called, NULL, &reply, &error), cases[i].status,
              cases[i].words);
    CHECK(used(api, "a") == 0);
    sluicegate_limiter_free(api);
}

void async_tests(void) {
    RUN(reports_are_those_of_the_sync_functions);
    RUN(a_listing_gives_each_key_and_then_none);
    RUN(only_cancelling_undoes_a_wait_that_is_over);
    RUN(many_calls_in_flight_are_granted_exactly_the_limit);
    RUN(a_bad_call_fails_at_once_and_counts_nothing);
}
