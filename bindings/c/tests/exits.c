// Exiting with calls, callbacks and leases in flight.

#include "async_call.h"
#include "check.h"
#include "workload.h"

#include <pthread.h>
#include <stdlib.h>

static void start_consuming(sluicegate_limiter *api, sluicegate_call_callback callback) {
    sluicegate_call call = CALL(CONSUME, ON(api, "b"), .cost = 1);
    sluicegate_reply reply = {.size = sizeof reply, .decision = &NEW_DECISION};
    sluicegate_call_start(&call, callback, api, &reply, NULL);
}

static void go_on(void *api, sluicegate_status status, const sluicegate_reply *reply,
                  sluicegate_text *message) {
    (void)status, (void)reply, (void)message;
    start_consuming(api, go_on);
}

static sluicegate_limiter *start_endless_calls(const char *url) {
    sluicegate_limiter *api = new_limiter("api", PLENTY, open_store(url));
    for (int i = 0; i < 100; i++)
        start_consuming(api, go_on);
    return api;
}

static const char *last_url;

static void make_last_calls(void) {
    tour(last_url);
}

static void leave_while_busy(const void *url) {
    static struct crew crew;
    last_url = url;
    atexit(make_last_calls);
    start_endless_calls(url);
    crew_start(&crew, tour_job, url);
    crew_await(&crew);
}

static void a_busy_process_exits_and_leaves_the_store_usable(const char *url) {
    for (int i = 0; i < 10 && CHECK(ends_well(start_child(leave_while_busy, url))); i++)
        tour(url);
}

static void leave_with_no_answers(const void *url) {
    start_endless_calls(url);
}

static void a_process_exits_without_waiting_for_a_frozen_server(void) {
    server_tell(&redis, "freeze");
    CHECK(ends_well(start_child(leave_with_no_answers, server_url(&redis, "timeout=1m"))));
    server_tell(&redis, "resume");
}

static sluicegate_lease *last_lease;

static void use_the_lease(void) {
    uint32_t is_live = 0;
    if (sluicegate_lease_renew(last_lease, &is_live, NULL) != SLUICEGATE_OK || !is_live)
        _Exit(EXIT_FAILURE);
}

static void leave_with_a_lease(const void *url) {
    atexit(use_the_lease);
    sluicegate_grant grant = NEW_GRANT;
    OK(sluicegate_in_flight_limiter_acquire(new_in_flight("exits", 1, open_store(url)), KEY("a"), 0, &grant,
                                            &error));
    last_lease = grant.lease;
}

static void a_process_frees_its_slots_after_its_own_exit_handlers(const char *url) {
    CHECK(ends_well(start_child(leave_with_a_lease, url)));
    CHECK(has_room(new_in_flight("exits", 1, open_store(url)), "a"));
}

static void *take_slots_for_ever(void *limiter) {
    for (;;) {
        sluicegate_grant grant = NEW_GRANT;
        sluicegate_in_flight_limiter_acquire(limiter, KEY("a"), 0, &grant, NULL);
        sluicegate_lease_release(grant.lease, NULL, NULL);
    }
    return NULL;
}

static void leave_while_taking_slots(const void *url) {
    sluicegate_in_flight_limiter *limiter = new_in_flight("busy-exits", 1, open_store(url));
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, take_slots_for_ever, limiter);
    while (has_room(limiter, "a"))
        continue;
}

static void other_threads_take_no_slot_while_a_process_exits(const char *url) {
    sluicegate_in_flight_limiter *limiter = new_in_flight("busy-exits", 1, open_store(url));
    for (int i = 0; i < 20 && CHECK(ends_well(start_child(leave_while_taking_slots, url))); i++)
        if (!CHECK(has_room(limiter, "a")))
            break;
}

void exit_tests(void) {
    RUN_LIVE(other_threads_take_no_slot_while_a_process_exits);
    RUN_LIVE(a_process_frees_its_slots_after_its_own_exit_handlers);
    RUN_LIVE(a_busy_process_exits_and_leaves_the_store_usable);
    RUN_ONCE(a_process_exits_without_waiting_for_a_frozen_server);
}
