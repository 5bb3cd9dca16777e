#include "workload.h"

#include "async_call.h"
#include "check.h"

#include <time.h>

static void decide(sluicegate_limiter *api) {
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_item items[] = {{sizeof *items, api, KEY("b"), 1}, {sizeof *items, api, KEY("c"), 1}};
    sluicegate_text *headers = NULL;
    sluicegate_waiter *waiter = NULL;
    struct async_call async;
    CHECK(OK(sluicegate_limiter_consume(api, KEY("a"), 1, &decision, &error)) && decision.allowed);
    OK(sluicegate_decision_headers(&decision, api, "both", &headers, &error));
    sluicegate_text_free(headers);
    CHECK(OK(run_call(&async, CALL(CONSUME, ON(api, "a"), .cost = 2000000000))) && !async.decision.allowed);
    CONFIG(sluicegate_limiter_consume(api, KEY("a"), -1, &decision, &error), "-1");
    OK(sluicegate_items_consume(items, 2, &decision, &error));
    OK(sluicegate_waiter_new(items, 1, SECOND, &waiter, &error));
    OK(sluicegate_waiter_step(waiter, &async.sleep, &decision, &error));
    sluicegate_waiter_free(waiter);
}

static void report(sluicegate_limiter *api) {
    sluicegate_keys *keys = NULL;
    struct async_call async;
    OK(run_call(&async, CALL(USAGE, ON(api, "a"))));
    sluicegate_text_free(async.text);
    OK(sluicegate_limiter_keys(api, 0, &keys, &error));
    sluicegate_keys_free(keys);
}

static void hold_slots(sluicegate_in_flight_limiter *work) {
    sluicegate_acquirer *acquirer = NULL;
    sluicegate_grant grant = NEW_GRANT;
    struct async_call async;
    char id[32];
    OK(sluicegate_acquirer_new(work, KEY("a"), 0, &acquirer, &error));
    // It sleeps only in a process that is exiting.
    while (OK(run_call(&async, CALL(ACQUIRER_STEP, .handle = acquirer))) && async.sleep > 0)
        nap();
    CHECK(async.grant.allowed);
    sluicegate_acquirer_free(acquirer);
    sluicegate_lease_free(async.grant.lease);

    // An id for each thread, which only ever releases its leases one by one.
    snprintf(id, sizeof id, "%p", (void *)&error);
    CHECK(OK(sluicegate_in_flight_limiter_acquire_for(work, KEY(id), KEY("a"), 0, &grant, &error)) &&
          grant.allowed);
    OK(sluicegate_lease_release(grant.lease, NULL, &error));
}

static void serve(sluicegate_limiter *api, sluicegate_in_flight_limiter *work) {
    sluicegate_gate_options options = {.size = sizeof options, .count = "failed"};
    sluicegate_part parts[] = {{.size = sizeof *parts, .limiter = api, .cost = 1},
                               {.size = sizeof *parts, .limiter = work}};
    sluicegate_request request = {.size = sizeof request, .parts = parts, .count = 2};
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_admission admission = NEW_ADMISSION(&decision);
    sluicegate_gate *gate = NULL;
    OK(sluicegate_gate_new(&options, &gate, &error));
    CHECK(OK(sluicegate_gate_admit(gate, &request, &admission, &error)) && admission.status == 0);
    OK(sluicegate_pass_settle(admission.pass, 200, &error));
    OK(sluicegate_pass_release(admission.pass, &error));
    sluicegate_text_free(admission.headers);
    sluicegate_gate_free(gate);
}

void tour(const char *url) {
    sluicegate_store *store = open_store(url);
    sluicegate_limiter *api = new_limiter("api", PLENTY, store);
    sluicegate_in_flight_limiter *work = new_in_flight("work", 10000, store);
    decide(api);
    report(api);
    hold_slots(work);
    serve(api, work);
    sluicegate_in_flight_limiter_free(work);
    sluicegate_limiter_free(api);
    sluicegate_store_free(store);
}

void tour_job(const void *url) {
    tour(url);
}

static void *work(void *argument) {
    struct crew *crew = argument;
    for (; !crew->must_stop; crew->jobs++)
        crew->job(crew->argument);
    return NULL;
}

void crew_start(struct crew *crew, void (*job)(const void *), const void *argument) {
    *crew = (struct crew){.job = job, .argument = argument};
    for (size_t i = 0; i < CREW_SIZE; i++)
        CHECK(pthread_create(&crew->threads[i], NULL, work, crew) == 0);
}

void crew_await(struct crew *crew) {
    for (long before = crew->jobs; crew->jobs == before;)
        nanosleep(&(struct timespec){.tv_nsec = 100 * 1000}, NULL);
}

long crew_stop(struct crew *crew) {
    crew->must_stop = true;
    for (size_t i = 0; i < CREW_SIZE; i++)
        pthread_join(crew->threads[i], NULL);
    return crew->jobs;
}
