// A panic in the library, which tests/hosts/failing_clock.c forces.

#include "async_call.h"
#include "check.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define PANICS(call) (arm(), FAILS(call, SLUICEGATE_INTERNAL_ERROR, "has a bug"))

static void arm(void) {
    const char *trigger = getenv("PANIC_TRIGGER");
    int file = trigger ? creat(trigger, 0600) : -1;
    if (CHECK(file >= 0))
        close(file);
    nap();
}

static void a_decision_that_panics_fails_and_leaves_the_count(const char *url) {
    sluicegate_store *store = open_store(url);
    sluicegate_limiter *api = new_limiter("api", "5/hour", store);
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_item items[] = {{sizeof *items, api, KEY("a"), 1}, {sizeof *items, api, KEY("b"), 1}};
    struct async_call async;
    OK(sluicegate_limiter_consume(api, KEY("a"), 1, &decision, &error));
    PANICS(sluicegate_limiter_consume(api, KEY("a"), 1, &decision, &error));
    PANICS(sluicegate_items_consume(items, 2, &decision, &error));
    PANICS(sluicegate_limiter_wait(api, KEY("a"), 1, SECOND, &decision, &error));
    PANICS(run_call(&async, CALL(CONSUME, ON(api, "a"), .cost = 1)));
    CHECK(OK(run_call(&async, CALL(CONSUME, ON(api, "a"), .cost = 1))) && async.decision.remaining == 3);
    CHECK(OK(sluicegate_limiter_consume(api, KEY("a"), 1, &decision, &error)) && decision.remaining == 2);
    sluicegate_limiter_free(api);
    sluicegate_store_free(store);
}

static void an_acquire_that_panics_takes_no_slot(const char *url) {
    sluicegate_store *store = open_store(url);
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    struct async_call async;
    PANICS(sluicegate_in_flight_limiter_acquire(work, KEY("a"), 0, &NEW_GRANT, &error));
    PANICS(run_call(&async, CALL(ACQUIRE, ON(work, "a"))));
    CHECK(has_room(work, "a"));
    sluicegate_in_flight_limiter_free(work);
    sluicegate_store_free(store);
}

// The slot whose release panicked is no longer renewed, and runs out.
static void a_release_that_panics_still_frees_the_other_slots(const char *url) {
    sluicegate_store *store = open_store(url);
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    OK(sluicegate_in_flight_limiter_acquire_for(work, KEY("id"), KEY("a"), 0, &NEW_GRANT, &error));
    OK(sluicegate_in_flight_limiter_acquire_for(work, KEY("id"), KEY("b"), 0, &NEW_GRANT, &error));
    PANICS(sluicegate_in_flight_limiter_release_for(work, KEY("id"), NULL, &error));
    CHECK(gets_room(work, "b"));

    sluicegate_part parts[] = {{sizeof *parts, 0, work, KEY("c"), 0}, {sizeof *parts, 0, work, KEY("d"), 0}};
    sluicegate_request request = {.size = sizeof request, .parts = parts, .count = 2};
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_admission admission = NEW_ADMISSION(&decision);
    sluicegate_gate *gate = NULL;
    OK(sluicegate_gate_new(NULL, &gate, &error));
    OK(sluicegate_gate_admit(gate, &request, &admission, &error));
    PANICS(sluicegate_pass_release(admission.pass, &error));
    CHECK(gets_room(work, "d"));
    sluicegate_gate_free(gate);
    sluicegate_in_flight_limiter_free(work);
    sluicegate_store_free(store);
}

static void a_panic_in_a_function_with_no_status_is_contained(const char *url) {
    sluicegate_store *store = open_store(url);
    sluicegate_limiter *api = new_limiter("api", "1/day queue=1", store);
    sluicegate_item item = {sizeof item, api, KEY("a"), 2};
    sluicegate_waiter *waiter = NULL;
    OK(sluicegate_waiter_new(&item, 1, SLUICEGATE_MAX_WAIT, &waiter, &error));
    OK(sluicegate_waiter_step(waiter, &(int64_t){0}, &NEW_DECISION, &error));
    arm();
    sluicegate_waiter_free(waiter);
    // The refund was lost to the panic, which only makes the limit stricter.
    CHECK(used(api, "a") == 2);
    sluicegate_limiter_free(api);
    sluicegate_store_free(store);
}

void panic_tests(void) {
    setenv("PANIC_TRIGGER", temporary_path(), true);
    RUN_LIVE(a_decision_that_panics_fails_and_leaves_the_count);
    RUN_LIVE(an_acquire_that_panics_takes_no_slot);
    RUN_LIVE(a_release_that_panics_still_frees_the_other_slots);
    RUN_LIVE(a_panic_in_a_function_with_no_status_is_contained);
}
