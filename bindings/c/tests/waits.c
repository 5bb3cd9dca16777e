// Priorities, pauses and delays, and the requests of an HTTP client.

#include "async_call.h"
#include "check.h"

#define ITEM(limiter) (&(sluicegate_item){sizeof(sluicegate_item), (limiter), KEY("a"), 1})
#define HOUR (3600 * SECOND)

// True if the wait is over.
static bool step(sluicegate_waiter *waiter, sluicegate_decision *decision) {
    int64_t sleep = 0;
    return !OK(sluicegate_waiter_step(waiter, &sleep, decision, &error)) || sleep == 0;
}

static sluicegate_decision finish(sluicegate_waiter *waiter) {
    sluicegate_decision decision = NEW_DECISION;
    while (!step(waiter, &decision))
        OK(sluicegate_wait_pause(waiter, SLUICEGATE_MAX_WAIT, &error));
    return decision;
}

static void a_pause_ends_when_the_waiter_is_first_or_is_woken(const char *url) {
    sluicegate_store *store = open_store(url);
    sluicegate_limiter *api = new_limiter("api", "1/day", store);
    sluicegate_waiter *low = NULL, *high = NULL;
    struct async_call pause;
    OK(sluicegate_items_consume(ITEM(api), 1, &NEW_DECISION, &error));
    OK(sluicegate_waiter_new(ITEM(api), 1, SLUICEGATE_MAX_WAIT, &low, &error));
    OK(sluicegate_waiter_new_with_priority(ITEM(api), 1, SLUICEGATE_MAX_WAIT, 5, &high, &error));
    CHECK(!step(low, &NEW_DECISION) && !step(high, &NEW_DECISION) && !step(low, &NEW_DECISION));

    start_call(&pause, CALL(PAUSE, .handle = low));
    sluicegate_wait_wake(low);
    OK(finish_call(&pause));
    OK(sluicegate_limiter_reset(api, KEY("a"), &error));
    CHECK(!step(low, &NEW_DECISION));
    start_call(&pause, CALL(PAUSE, .handle = low));
    CHECK(finish(high).allowed && OK(finish_call(&pause)) && !step(low, &NEW_DECISION));

    CONFIG(sluicegate_waiter_new_with_priority(ITEM(api), 1, 0, INT64_MAX, &high, &error), "priority");
    sluicegate_in_flight_limiter *slots = new_in_flight("slots", 1, store);
    CONFIG(sluicegate_acquirer_new_with_priority(slots, KEY("a"), 0, INT64_MIN,
                                                 &(sluicegate_acquirer *){NULL}, &error),
           "priority");
    sluicegate_in_flight_limiter_free(slots);
    HANDLE(sluicegate_wait_pause(api, 0, &error), "waiter");
    sluicegate_waiter_free(low), sluicegate_waiter_free(high);
    sluicegate_limiter_free(api);
    sluicegate_store_free(store);
}

static void a_delay_ends_in_a_refusal_if_the_key_is_blocked(const char *url) {
    sluicegate_store *store = open_store(url);
    sluicegate_limiter *api = new_limiter("api", "1/hour queue=5", store);
    sluicegate_gate *gate = NULL;
    sluicegate_part part = {.size = sizeof part, .limiter = api, .key = "a", .key_length = 1, .cost = 1};
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_admission first = NEW_ADMISSION(&decision), last = NEW_ADMISSION(&decision);
    OK(sluicegate_gate_new(NULL, &gate, &error));
    OK(sluicegate_items_consume(ITEM(api), 1, &decision, &error));
    OK(sluicegate_gate_admit(
        gate, &(sluicegate_request){.size = sizeof(sluicegate_request), .parts = &part, .count = 1}, &first,
        &error));
    OK(sluicegate_items_consume(ITEM(api), 1, &decision, &error));
    OK(sluicegate_limiter_block(api, KEY("a"), 24 * HOUR, &error));

    OK(sluicegate_items_delay(ITEM(api), 1, &decision, &error));
    CHECK(decision.reason == SLUICEGATE_REASON_BLOCKED && decision.cost == 0);
    int64_t sleep = 0;
    while (OK(sluicegate_pass_step(first.pass, &sleep, &last, &error)) && sleep > 0)
        OK(sluicegate_wait_pause(first.pass, sleep, &error));
    CHECK(last.status == 429 && last.reason == SLUICEGATE_REASON_BLOCKED);

    sluicegate_text_free(first.headers), sluicegate_text_free(last.headers), sluicegate_text_free(last.body);
    sluicegate_pass_free(first.pass);
    sluicegate_gate_free(gate);
    sluicegate_limiter_free(api);
    sluicegate_store_free(store);
}

static void an_outbound_request_is_retried_and_settled_and_frees_its_slot(sluicegate_store *store) {
    sluicegate_limiter *tokens = new_limiter("tokens", "1000/hour", store);
    sluicegate_in_flight_limiter *slots = new_in_flight("slots", 1, store);
    sluicegate_part parts[] = {{.size = sizeof *parts, .limiter = tokens, .cost = 100},
                               {.size = sizeof *parts, .limiter = slots, .cost = 1}};
    sluicegate_outbound_options options = {.size = sizeof options, .retries = &(int64_t){1}};
    sluicegate_waiter *call = NULL;
    uint32_t must_resend = 0;
    OK(sluicegate_outbound_begin(&options, KEY("api.example"), parts, 2, &call, &error));
    int64_t start = finish(call).at;
    CHECK(OK(sluicegate_outbound_respond(call, 429, KEY("Retry-After: 7\r\n"), 1, &must_resend, &error)) &&
          must_resend);
    CHECK(finish(call).at == start + 7 * SECOND);
    CHECK(OK(sluicegate_outbound_respond(call, 200, NULL, 0, 1, &must_resend, &error)) && !must_resend);
    CONFIG(sluicegate_outbound_settle(call, (int64_t[]){-2, -1}, 2, &error), "-2");
    OK(sluicegate_outbound_settle(call, (int64_t[]){30, -1}, 2, &error));
    CHECK(used(tokens, "api.example") == 30 && !has_room(slots, "api.example"));
    sluicegate_waiter_free(call);
    CHECK(has_room(slots, "api.example"));

    options.retries = &(int64_t){-1};
    CONFIG(sluicegate_outbound_check(&options, &error), "retries");
    sluicegate_limiter_free(tokens);
    sluicegate_in_flight_limiter_free(slots);
}

void wait_tests(void) {
    RUN_LIVE(a_pause_ends_when_the_waiter_is_first_or_is_woken);
    RUN_LIVE(a_delay_ends_in_a_refusal_if_the_key_is_blocked);
    RUN(an_outbound_request_is_retried_and_settled_and_frees_its_slot);
}
