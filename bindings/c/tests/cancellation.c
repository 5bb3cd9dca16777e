// pthread_cancel on a thread that is in the library.

#include "check.h"
#include "workload.h"

static bool has_finished;

// The cancellation is pending throughout, so any sleep, read or write in the library would act on it.
static void *call_while_cancelled(void *url) {
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_grant grant = NEW_GRANT;
    sluicegate_waiter *waiter = NULL;
    int64_t sleep = 0;
    pthread_cancel(pthread_self());
    sluicegate_store *store = open_store(url);
    sluicegate_limiter *paced = new_limiter("paced", "1/20ms leaky_bucket", store),
                       *api = new_limiter("api", "1/day queue=1", store);
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    for (int i = 0; i < 3; i++)
        CHECK(OK(sluicegate_limiter_wait(paced, KEY("a"), 1, SECOND, &decision, &error)) && decision.allowed);
    for (int i = 0; i < 2; i++)
        OK(sluicegate_in_flight_limiter_acquire(work, KEY("a"), 20000, &grant, &error));
    CHECK(!grant.allowed);

    OK(sluicegate_limiter_charge(api, KEY("b"), 1, &decision, &error));
    OK(sluicegate_limiter_consume(api, KEY("b"), 1, &decision, &error));
    OK(sluicegate_waiter_new(&(sluicegate_item){sizeof(sluicegate_item), api, KEY("a"), 2}, 1,
                             SLUICEGATE_MAX_WAIT, &waiter, &error));
    CHECK(OK(sluicegate_waiter_step(waiter, &sleep, &decision, &error)) && used(api, "a") == 2);
    OK(sluicegate_wait_pause(waiter, 1000, &error));
    sluicegate_waiter_free(waiter);
    CHECK(used(api, "a") == 0);

    has_finished = true;
    pthread_testcancel();
    return NULL;
}

static void cancel_a_thread(const void *url) {
    pthread_t thread;
    void *ending = NULL;
    // jansson reads its seed from a file, which is a cancellation point of the test's own.
    json_object_seed(0);
    CHECK(pthread_create(&thread, NULL, call_while_cancelled, (void *)url) == 0);
    CHECK(pthread_join(thread, &ending) == 0 && ending == PTHREAD_CANCELED && has_finished);
}

static void a_cancelled_thread_ends_after_its_calls(const char *url) {
    CHECK(ends_well(start_child(cancel_a_thread, url)));
}

void cancellation_tests(void) {
    RUN_LIVE(a_cancelled_thread_ends_after_its_calls);
}
