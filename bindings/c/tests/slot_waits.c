// Acquirers, and the async calls on leases.

#include "async_call.h"
#include "check.h"

typedef sluicegate_status stepper(const sluicegate_acquirer *acquirer, struct async_call *answer);

static sluicegate_status step_sync(const sluicegate_acquirer *acquirer, struct async_call *answer) {
    answer->grant = NEW_GRANT;
    return sluicegate_acquirer_step(acquirer, &answer->sleep, &answer->grant, &error);
}

static sluicegate_status step_async(const sluicegate_acquirer *acquirer, struct async_call *answer) {
    return run_call(answer, CALL(ACQUIRER_STEP, .handle = acquirer));
}

static sluicegate_acquirer *new_acquirer(const sluicegate_in_flight_limiter *limiter, int64_t timeout) {
    sluicegate_acquirer *acquirer = NULL;
    OK(sluicegate_acquirer_new(limiter, KEY("a"), timeout, &acquirer, &error));
    return acquirer;
}

static void step_to_the_end(stepper *step, const sluicegate_acquirer *acquirer, struct async_call *answer) {
    while (OK(step(acquirer, answer)) && answer->sleep > 0)
        nap();
}

// Under a manual clock a step never asks for a sleep, so this takes a real one.
static void wait_for_a_slot(stepper *step, const char *url) {
    sluicegate_store *store = NULL;
    OK(sluicegate_store_open(url, &store, &error));
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    sluicegate_acquirer *patient = new_acquirer(work, 60 * SECOND), *hasty = new_acquirer(work, 1000),
                        *cancelled = new_acquirer(work, 60 * SECOND);
    struct async_call holder, answer;
    OK(run_call(&holder, CALL(ACQUIRE, ON(work, "a"))));
    CHECK(OK(step(patient, &answer)) && answer.sleep > 0);
    CHECK(OK(step(cancelled, &answer)) && answer.sleep > 0);
    sluicegate_acquirer_free(cancelled);
    HANDLE(step(cancelled, &answer), "acquirer");
    step_to_the_end(step, hasty, &answer);
    CHECK(answer.grant.reason == SLUICEGATE_REASON_LIMITED && !answer.grant.lease);

    OK(sluicegate_lease_release(holder.grant.lease, NULL, &error));
    step_to_the_end(step, patient, &answer);
    sluicegate_acquirer_free(patient);
    sluicegate_acquirer_free(hasty);
    CHECK(answer.grant.allowed && answer.grant.count == 1 && !has_room(work, "a"));
    OK(sluicegate_lease_release(answer.grant.lease, NULL, &error));
    sluicegate_in_flight_limiter_free(work);
    sluicegate_store_free(store);
}

static void an_acquirer_sleeps_until_a_slot_is_free_or_its_time_is_up(void) {
    stepper *steppers[] = {step_sync, step_async};
    for (size_t i = 0; i < 2; i++) {
        wait_for_a_slot(steppers[i], "memory://?size=1MB");
        wait_for_a_slot(steppers[i], server_url(&redis, LONG_TIMEOUT));
    }
}

static void async_calls_give_grants_and_numbers(sluicegate_store *store) {
    sluicegate_in_flight_limiter *work = new_in_flight("work", 2, store);
    struct async_call first, second, async;
    OK(run_call(&first, CALL(ACQUIRE, ON(work, "a"))));
    OK(run_call(&second, CALL(ACQUIRE, ON(work, "a"))));
    CHECK(second.grant.count == 2 && second.grant.size == sizeof second.grant && second.number == 0);
    CHECK(OK(run_call(&async, CALL(RENEW, .handle = first.grant.lease))) && async.number == 1);
    CHECK(OK(run_call(&async, CALL(RELEASE, .handle = first.grant.lease))) && async.number == 1);
    CHECK(OK(run_call(&async, CALL(RENEW, .handle = first.grant.lease))) && async.number == 0);
    CHECK(OK(run_call(&async, CALL(RELEASE, .handle = first.grant.lease))) && async.number == -1);
    CHECK(OK(run_call(&async, CALL(RELEASE, .handle = second.grant.lease))) && async.number == 0);
    sluicegate_in_flight_limiter_free(work);
}

static void a_bad_call_takes_no_slot(sluicegate_store *store) {
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    sluicegate_acquirer *acquirer = new_acquirer(work, 0), *unmade = NULL;
    struct async_call async;
    CONFIG(run_call(&async, CALL(ACQUIRE, ON(work, "a"), .duration = -1)), "-1");
    HANDLE(run_call(&async, CALL(ACQUIRE, ON(store, "a"))), "limiter");
    HANDLE(run_call(&async, CALL(ACQUIRER_STEP, .handle = work)), "acquirer");
    HANDLE(run_call(&async, CALL(RENEW, .handle = work)), "lease");
    HANDLE(run_call(&async, CALL(RELEASE, .handle = acquirer)), "lease");
    CONFIG(sluicegate_acquirer_new(work, KEY("a"), INT64_MAX, &unmade, &error), "366 days");
    CONFIG(sluicegate_acquirer_step(acquirer, NULL, &NEW_GRANT, &error), "sleep");
    CONFIG(sluicegate_acquirer_step(acquirer, &async.sleep, NULL, &error), "grant");
    CHECK(unmade == NULL && has_room(work, "a"));
    sluicegate_acquirer_free(acquirer);
    sluicegate_in_flight_limiter_free(work);
}

static void a_step_outlives_its_acquirer_and_gives_its_lease(void) {
    sluicegate_store *store = server_open(&redis, LONG_TIMEOUT);
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    sluicegate_acquirer *acquirer = new_acquirer(work, SECOND);
    struct async_call step, refused;
    server_tell(&redis, "freeze");
    start_call(&step, CALL(ACQUIRER_STEP, .handle = acquirer));
    CONFIG(step_async(acquirer, &refused), "in flight");
    CONFIG(step_sync(acquirer, &refused), "in flight");
    sluicegate_acquirer_free(acquirer);
    server_tell(&redis, "resume");
    CHECK(OK(finish_call(&step)) && step.grant.lease && !has_room(work, "a"));

    sluicegate_lease_free(step.grant.lease);
    CHECK(gets_room(work, "a"));
    sluicegate_in_flight_limiter_free(work);
    sluicegate_store_free(store);
}

void slot_wait_tests(void) {
    RUN_ONCE(an_acquirer_sleeps_until_a_slot_is_free_or_its_time_is_up);
    RUN(async_calls_give_grants_and_numbers);
    RUN(a_bad_call_takes_no_slot);
    RUN_ONCE(a_step_outlives_its_acquirer_and_gives_its_lease);
}
