// Handles that are freed while other threads use them.

#include "async_call.h"
#include "check.h"
#include "workload.h"

#define ROUNDS 30

static struct { _Atomic(void *) store, limiter, keys, waiter, work, acquirer, lease, gate; } current;

static atomic_long granted;

// Whether the call was made.
static bool went_ahead(sluicegate_status status) {
    if (status == SLUICEGATE_OK)
        return true;
    HANDLE(status, "has been closed");
    return false;
}

static void use_rates(void) {
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_admission admission = NEW_ADMISSION(&decision);
    sluicegate_part part = {sizeof part, 0, current.limiter, KEY("a"), 1};
    sluicegate_request request = {.size = sizeof request, .parts = &part, .count = 1};
    sluicegate_text *key = NULL;
    struct async_call async;
    went_ahead(sluicegate_store_ping(current.store, &error));
    granted += went_ahead(sluicegate_limiter_consume(current.limiter, KEY("a"), 1, &decision, &error));
    granted += went_ahead(run_call(&async, CALL(CONSUME, ON(current.limiter, "a"), .cost = 1)));
    granted += went_ahead(sluicegate_gate_admit(current.gate, &request, &admission, &error));
    went_ahead(sluicegate_waiter_step(current.waiter, &async.sleep, &decision, &error));
    went_ahead(sluicegate_keys_next(current.keys, &key, &error));
    sluicegate_text_free(admission.headers);
    sluicegate_text_free(key);
}

static void use_slots(void) {
    sluicegate_grant direct = NEW_GRANT, stepped = NEW_GRANT;
    went_ahead(sluicegate_in_flight_limiter_acquire(current.work, KEY("a"), 0, &direct, &error));
    went_ahead(sluicegate_acquirer_step(current.acquirer, &(int64_t){0}, &stepped, &error));
    OK(sluicegate_lease_renew(current.lease, &(uint32_t){0}, &error));
    OK(sluicegate_lease_release(current.lease, NULL, &error));
    sluicegate_lease_free(direct.lease);
    sluicegate_lease_free(stepped.lease);
}

static void use_everything(const void *unused) {
    (void)unused;
    use_rates();
    use_slots();
}

// The stale handles stay in `current`.
static void free_everything(void) {
    sluicegate_store_free(current.store);
    sluicegate_limiter_free(current.limiter);
    sluicegate_keys_free(current.keys);
    sluicegate_waiter_free(current.waiter);
    sluicegate_in_flight_limiter_free(current.work);
    sluicegate_acquirer_free(current.acquirer);
    sluicegate_lease_free(current.lease);
    sluicegate_gate_free(current.gate);
}

static void make_everything(const char *url) {
    sluicegate_keys *keys = NULL;
    sluicegate_waiter *waiter = NULL;
    sluicegate_acquirer *acquirer = NULL;
    sluicegate_gate *gate = NULL;
    sluicegate_grant grant = NEW_GRANT;
    current.store = open_store(url);
    current.limiter = new_limiter("api", PLENTY, current.store);
    current.work = new_in_flight("work", 10000, current.store);
    sluicegate_item item = {sizeof item, current.limiter, KEY("b"), 1};
    OK(sluicegate_limiter_keys(current.limiter, 0, &keys, &error));
    OK(sluicegate_waiter_new(&item, 1, SECOND, &waiter, &error));
    OK(sluicegate_acquirer_new(current.work, KEY("a"), 0, &acquirer, &error));
    OK(sluicegate_in_flight_limiter_acquire(current.work, KEY("a"), 0, &grant, &error));
    OK(sluicegate_gate_new(NULL, &gate, &error));
    current.keys = keys;
    current.waiter = waiter;
    current.acquirer = acquirer;
    current.lease = grant.lease;
    current.gate = gate;
}

static void a_call_on_a_handle_that_is_being_freed_counts_or_fails(const char *url) {
    sluicegate_store *store = open_store(url);
    sluicegate_limiter *witness = new_limiter("api", PLENTY, store);
    sluicegate_in_flight_limiter *strict = new_in_flight("work", 1, store);
    struct crew crew;
    granted = 0;
    make_everything(url);
    crew_start(&crew, use_everything, NULL);
    for (int i = 0; i < ROUNDS; i++) {
        crew_await(&crew);
        free_everything();
        make_everything(url);
    }
    free_everything();
    crew_stop(&crew);
    CHECK(granted > 0 && used(witness, "a") == granted && gets_room(strict, "a"));
    sluicegate_in_flight_limiter_free(strict);
    sluicegate_limiter_free(witness);
    sluicegate_store_free(store);
}

void freeing_tests(void) {
    RUN_LIVE(a_call_on_a_handle_that_is_being_freed_counts_or_fails);
}
