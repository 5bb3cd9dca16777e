// Passes every struct of the first released header to this library. Each is on the heap and has its exact
// size, so valgrind sees any byte that is read or written beyond it.

#include <sluicegate-1.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NEW(type, ...) ((type *)keep(&(type){.size = sizeof(type), __VA_ARGS__}, sizeof(type)))
#define CHECK(condition) check(condition, #condition)
#define OK(call) CHECK((call) == SLUICEGATE_OK)

static void *kept[16];
static size_t kept_count;

static void check(int holds, const char *text) {
    if (!holds) {
        fprintf(stderr, "failed: %s\n", text);
        exit(EXIT_FAILURE);
    }
}

static void *keep(const void *value, size_t size) {
    void *copy = kept[kept_count++] = malloc(size);
    CHECK(copy != NULL);
    return memcpy(copy, value, size);
}

static void never_called(void *context, sluicegate_status status, const sluicegate_reply *reply,
                         sluicegate_text *error) {
    (void)context, (void)status, (void)reply, (void)error;
    CHECK(!"a local store answers at once");
}

int main(void) {
    CHECK(SLUICEGATE_ABI_VERSION == 1 && sluicegate_abi_version() > 1);
    sluicegate_store *store = NULL;
    sluicegate_limiter *api = NULL;
    sluicegate_in_flight_limiter *slots = NULL;
    sluicegate_gate *gate = NULL;
    OK(sluicegate_store_open("memory://", &store, NULL));
    OK(sluicegate_limiter_new("api", "5/hour", store, NEW(sluicegate_limiter_options, .shadow = 1), &api,
                              NULL));
    OK(sluicegate_in_flight_limiter_new("slots", 3, store,
                                        NEW(sluicegate_in_flight_options, .max_hold = &(int64_t){60000000}),
                                        &slots, NULL));
    OK(sluicegate_gate_new(NEW(sluicegate_gate_options, .message = "Slow down."), &gate, NULL));

    sluicegate_decision *decision = NEW(sluicegate_decision, .allowed = 0);
    OK(sluicegate_limiter_consume(api, "a", 1, 6, decision, NULL));
    CHECK(decision->allowed && decision->reason == SLUICEGATE_REASON_TOO_LARGE && decision->at > 0);
    OK(sluicegate_items_consume(NEW(sluicegate_item, .limiter = api, .key = "a", .key_length = 1, .cost = 2),
                                1, decision, NULL));
    CHECK(decision->remaining == 3 && decision->size == sizeof *decision);
    sluicegate_text *headers = NULL;
    OK(sluicegate_decision_headers(decision, api, "legacy", &headers, NULL));
    CHECK(strstr(sluicegate_text_data(headers), "X-RateLimit-Remaining: 3") != NULL);
    sluicegate_text_free(headers);

    sluicegate_grant *grant = NEW(sluicegate_grant, .allowed = 0);
    OK(sluicegate_in_flight_limiter_acquire(slots, "a", 1, 0, grant, NULL));
    CHECK(grant->remaining == 2 && grant->lease != NULL);

    sluicegate_part *part = NEW(sluicegate_part, .limiter = slots, .key = "a", .key_length = 1);
    sluicegate_request *request = NEW(sluicegate_request, .parts = part, .count = 1);
    sluicegate_admission *admission = NEW(sluicegate_admission, .decision = decision);
    sluicegate_call *call =
        NEW(sluicegate_call, .operation = SLUICEGATE_CALL_ADMIT, .handle = gate, .request = request);
    sluicegate_reply *reply = NEW(sluicegate_reply, .admission = admission);
    OK(sluicegate_call_start(call, never_called, NULL, reply, NULL));
    CHECK(admission->status == 0 && admission->pass != NULL);
    int64_t count = 0;
    OK(sluicegate_lease_release(grant->lease, &count, NULL));
    CHECK(count == 1);

    OK(sluicegate_pass_release(admission->pass, NULL));

    // This admission has no room for shadow results.
    part->limiter = api;
    OK(sluicegate_gate_admit(gate, request, admission, NULL));
    CHECK(admission->status == 0 && admission->has_decision);
    OK(sluicegate_pass_release(admission->pass, NULL));
    while (kept_count > 0)
        free(kept[--kept_count]);
    return EXIT_SUCCESS;
}
