// Gates and their passes, by the sync functions and by the async calls.

#include "async_call.h"
#include "check.h"

#define CLIENT "203.0.113.7"
#define TEXT(field, text) .field = (text), .field##_length = strlen(text)
#define PART(...)                                                                                            \
    { .size = sizeof(sluicegate_part), __VA_ARGS__ }
#define OPTIONS(...) (&(sluicegate_gate_options){.size = sizeof(sluicegate_gate_options), __VA_ARGS__})
#define REQUEST(array, ...)                                                                                  \
    (&(sluicegate_request){.size = sizeof(sluicegate_request),                                               \
                           .parts = (array),                                                                 \
                           .count = sizeof(array) / sizeof *(array),                                         \
                           __VA_ARGS__})
#define FROM_CLIENT(array) REQUEST(array, TEXT(peer, CLIENT))

static bool is_async;

static sluicegate_status admit(const sluicegate_gate *gate, const sluicegate_request *request,
                               struct async_call *answer) {
    if (is_async)
        return run_call(answer, CALL(ADMIT, .handle = gate, .request = request));
    answer->decision = NEW_DECISION;
    answer->admission = NEW_ADMISSION(&answer->decision);
    return sluicegate_gate_admit(gate, request, &answer->admission, &error);
}

static sluicegate_status settle(const sluicegate_pass *pass, uint32_t status) {
    struct async_call async;
    return is_async ? run_call(&async, CALL(SETTLE, .handle = pass, .status = status))
                    : sluicegate_pass_settle(pass, status, &error);
}

static sluicegate_gate *new_gate(const sluicegate_gate_options *options) {
    sluicegate_gate *gate = NULL;
    OK(sluicegate_gate_new(options, &gate, &error));
    return gate;
}

// Frees the admission's texts, and gives its pass.
static sluicegate_pass *pass_of(const struct async_call *answer) {
    sluicegate_text_free(answer->admission.headers);
    sluicegate_text_free(answer->admission.body);
    sluicegate_text_free(answer->admission.shadows);
    return answer->admission.pass;
}

static sluicegate_pass *enter(const sluicegate_gate *gate, const sluicegate_request *request) {
    struct async_call answer;
    CHECK(OK(admit(gate, request, &answer)) && answer.admission.status == 0);
    return pass_of(&answer);
}

static void an_admission_has_the_decision_the_headers_and_a_refusals_body(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "1/minute", store);
    sluicegate_gate *gate = new_gate(OPTIONS(.message = "Slow \"down\""));
    sluicegate_part parts[] = {PART(.limiter = api, .cost = 1)};
    struct async_call answer;
    const sluicegate_admission *admission = &answer.admission;

    OK(admit(gate, FROM_CLIENT(parts), &answer));
    CHECK(admission->status == 0 && !admission->body && !admission->pass && admission->delay == 0);
    CHECK(admission->has_decision && answer.decision.allowed && answer.decision.limit == 1 &&
          !admission->shadows);
    CHECK(
        text_is(admission->headers, "RateLimit-Policy: \"api\";q=1;w=60\r\nRateLimit: \"api\";r=0;t=60\r\n"));

    OK(admit(gate, FROM_CLIENT(parts), &answer));
    CHECK(admission->status == 429 && admission->reason == SLUICEGATE_REASON_LIMITED);
    CHECK(admission->has_decision && answer.decision.retry_after == 60 * SECOND);
    CHECK(strstr(sluicegate_text_data(admission->headers), "Retry-After: 60\r\n"));
    CHECK(strstr(sluicegate_text_data(admission->body), "\"detail\":\"Slow \\\"down\\\"\""));
    CHECK(!pass_of(&answer));
    sluicegate_gate_free(gate);
    sluicegate_limiter_free(api);
}

static void shadow_results_come_beside_the_real_limiters_decision(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "2/minute", store), *trial = NULL;
    sluicegate_limiter_options options = {.size = sizeof options, .shadow = 1};
    OK(sluicegate_limiter_new("trial", "1/minute", store, &options, &trial, &error));
    sluicegate_gate *gate = new_gate(NULL);
    sluicegate_part parts[] = {PART(.limiter = trial, .cost = 1), PART(.limiter = api, .cost = 1)};
    for (int i = 0; i < 3; i++) {
        struct async_call answer;
        OK(admit(gate, FROM_CLIENT(parts), &answer));
        CHECK(answer.admission.status == (i < 2 ? 0 : 429) && parts[answer.decision.index].limiter == api);
        CHECK(strcmp(sluicegate_text_data(answer.admission.shadows),
                     i == 0 ? "[{\"limiter\":\"trial\",\"reason\":\"ok\"}]"
                            : "[{\"limiter\":\"trial\",\"reason\":\"limited\"}]") == 0);
        sluicegate_pass_free(pass_of(&answer));
    }
    sluicegate_gate_free(gate);
    sluicegate_limiter_free(api), sluicegate_limiter_free(trial);
}

static void a_part_counts_under_its_key_its_route_or_its_client(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "9/minute", store);
    sluicegate_gate *direct = new_gate(NULL),
                    *proxied = new_gate(OPTIONS(.trusted_proxies = "10.0.0.0/8, unix"));
    sluicegate_part parts[] = {PART(.limiter = api, .cost = 1),
                               PART(.limiter = api, .cost = 2, TEXT(key, "")),
                               PART(.limiter = api, .cost = 3, TEXT(key, "a"), .per_route = 1)};
    enter(direct, REQUEST(parts, TEXT(peer, "10.0.0.1"), TEXT(forwarded_for, CLIENT), TEXT(route, "/{id}")));
    CHECK(used(api, "10.0.0.1") == 1 && used(api, "") == 2 && used(api, "/{id}|a") == 3 &&
          used(api, CLIENT) == 0);

    sluicegate_part client[] = {PART(.limiter = api, .cost = 1)};
    enter(proxied, REQUEST(client, TEXT(peer, "10.0.0.1"), TEXT(forwarded_for, CLIENT)));
    enter(proxied, REQUEST(client, TEXT(forwarded_for, "198.51.100.1, " CLIENT)));
    enter(direct, REQUEST(client, TEXT(forwarded_for, CLIENT)));
    CHECK(used(api, CLIENT) == 2 && used(api, "unknown") == 1);

    sluicegate_text *key = NULL;
    OK(sluicegate_client_key(KEY("unix:"), KEY(CLIENT ", 10.0.0.1"), "unix, 10.0.0.0/8", &key, &error));
    CHECK(text_is(key, CLIENT));
    CONFIG(sluicegate_client_key(KEY("unix:"), KEY(CLIENT), "10.0.0.0/8", &key, &error), "trust \"unix\"");
    sluicegate_gate_free(direct);
    sluicegate_gate_free(proxied);
    sluicegate_limiter_free(api);
}

static void the_first_settlement_says_whether_a_request_counts(sluicegate_store *store) {
    sluicegate_limiter *login = new_limiter("login", "9/minute", store);
    sluicegate_gate *gate = new_gate(OPTIONS(.count = "failed"));
    sluicegate_part parts[] = {PART(.limiter = login, .cost = 1)};
    const struct {
        uint32_t first, second;
        int64_t used;
    } cases[] = {{200, 401, 0},
                 {SLUICEGATE_UNSERVED, 401, 0},
                 {429, 401, 0},
                 {401, 200, 1},
                 {SLUICEGATE_FAILED, 429, 2}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        int64_t before = used(login, CLIENT);
        sluicegate_pass *pass = enter(gate, FROM_CLIENT(parts));
        CHECK(used(login, CLIENT) == before + 1 && OK(settle(pass, cases[i].first)) &&
              OK(settle(pass, cases[i].second)));
        CHECK(OK(sluicegate_pass_release(pass, &error)) && used(login, CLIENT) == cases[i].used);
    }
    sluicegate_pass *unsettled = enter(gate, FROM_CLIENT(parts));
    OK(sluicegate_pass_release(unsettled, &error));
    CHECK(OK(settle(unsettled, 200)) && OK(settle(NULL, 200)) && used(login, CLIENT) == 3);
    sluicegate_gate_free(gate);
    sluicegate_limiter_free(login);
}

static void a_pass_holds_its_slot_until_it_is_released_or_freed(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "9/minute", store);
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    sluicegate_gate *gate = new_gate(NULL);
    sluicegate_part parts[] = {PART(.limiter = work), PART(.limiter = api, .cost = 1)};
    struct async_call answer;
    CHECK(OK(admit(gate, FROM_CLIENT(parts), &answer)) && answer.decision.index == 1);
    sluicegate_pass *pass = pass_of(&answer);
    OK(settle(pass, 200));

    CHECK(OK(admit(gate, FROM_CLIENT(parts), &answer)) && answer.admission.status == 429);
    CHECK(!answer.admission.has_decision && !answer.admission.headers && !pass_of(&answer));
    CHECK(used(api, CLIENT) == 1 && OK(sluicegate_pass_release(pass, &error)) && has_room(work, CLIENT));

    sluicegate_pass *next = enter(gate, FROM_CLIENT(parts));
    sluicegate_gate_free(gate);
    CHECK(OK(sluicegate_pass_release(pass, &error)) && !has_room(work, CLIENT));
    sluicegate_pass_free(next);
    CHECK(gets_room(work, CLIENT));
    sluicegate_in_flight_limiter_free(work);
    sluicegate_limiter_free(api);
}

// Under a manual clock a gate moves the time instead, so this takes a real one.
static void a_queued_request_has_a_delay_and_is_refunded_if_unserved(void) {
    sluicegate_store *store = server_open(&redis, LONG_TIMEOUT);
    sluicegate_limiter *queue = new_limiter("queue", "1/hour queue=1", store);
    sluicegate_gate *gate = new_gate(NULL);
    sluicegate_part parts[] = {PART(.limiter = queue, .cost = 1)};
    struct async_call answer;
    enter(gate, FROM_CLIENT(parts));
    CHECK(OK(admit(gate, FROM_CLIENT(parts), &answer)) && answer.admission.delay > 3000 * SECOND);
    sluicegate_pass *pass = pass_of(&answer);
    CHECK(used(queue, CLIENT) == 2 && OK(settle(pass, SLUICEGATE_UNSERVED)) && used(queue, CLIENT) == 1);
    sluicegate_pass_free(pass);
    sluicegate_gate_free(gate);
    sluicegate_limiter_free(queue);
    sluicegate_store_free(store);
}

static void a_bad_request_takes_nothing(sluicegate_store *store) {
    sluicegate_limiter *api = new_limiter("api", "9/minute", store);
    sluicegate_gate *gate = new_gate(NULL);
    sluicegate_part parts[] = {PART(.limiter = api, .cost = 1), PART(.limiter = store, TEXT(key, "a"))};
    sluicegate_request *request = FROM_CLIENT(parts);
    struct async_call answer;
    HANDLE(admit(gate, request, &answer), "limiter");
    parts[1].limiter = api;
    parts[1].cost = -1;
    CONFIG(admit(gate, request, &answer), "-1");
    request->count = 0;
    CONFIG(admit(gate, request, &answer), "not 0");
    request->count = 17;
    CONFIG(admit(gate, request, &answer), "17");
    request->count = 1;
    CONFIG(admit(gate, NULL, &answer), "sluicegate_request");
    HANDLE(settle((sluicegate_pass *)gate, 200), "pass");
    sluicegate_gate_free(gate);
    HANDLE(admit(gate, request, &answer), "gate");
    CHECK(used(api, CLIENT) == 0);
    sluicegate_limiter_free(api);
}

static void bad_options_and_outputs_are_errors(sluicegate_store *store) {
    sluicegate_gate *gate = NULL;
    CONFIG(sluicegate_gate_new(OPTIONS(.count = "some"), &gate, &error), "\"some\"");
    CONFIG(sluicegate_gate_new(OPTIONS(.headers = "draft"), &gate, &error), "\"draft\"");
    CONFIG(sluicegate_gate_new(OPTIONS(.trusted_proxies = "proxy"), &gate, &error), "\"proxy\"");
    CONFIG(sluicegate_gate_new(&(sluicegate_gate_options){0}, &gate, &error), "size");
    CHECK(gate == NULL);

    gate = new_gate(NULL);
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    sluicegate_part parts[] = {PART(.limiter = work)};
    CONFIG(sluicegate_gate_admit(gate, FROM_CLIENT(parts), NULL, &error), "admission");
    CONFIG(sluicegate_gate_admit(gate, FROM_CLIENT(parts), &NEW_ADMISSION(NULL), &error), "decision");
    CHECK(has_room(work, CLIENT));
    sluicegate_in_flight_limiter_free(work);
    sluicegate_gate_free(gate);
}

static void an_admission_in_flight_outlives_its_gate_and_its_arguments(void) {
    sluicegate_store *store = server_open(&redis, LONG_TIMEOUT);
    sluicegate_in_flight_limiter *work = new_in_flight("work", 1, store);
    sluicegate_gate *gate = new_gate(NULL);
    char key[] = "a";
    sluicegate_part parts[] = {PART(.limiter = work, TEXT(key, key))};
    struct async_call async;
    server_tell(&redis, "freeze");
    start_call(&async, CALL(ADMIT, .handle = gate, .request = FROM_CLIENT(parts)));
    CHECK(async.was_pending && !has_answer(&async));
    key[0] = 'b';
    sluicegate_gate_free(gate);
    server_tell(&redis, "resume");
    CHECK(OK(finish_call(&async)) && !has_room(work, "a"));
    CHECK(OK(sluicegate_pass_release(pass_of(&async), &error)) && has_room(work, "a"));
    sluicegate_in_flight_limiter_free(work);
    sluicegate_store_free(store);
}

static void limits_that_would_fail_every_request_are_refused_at_set_up(sluicegate_store *store) {
    sluicegate_store *other_store = open_store("memory://");
    sluicegate_limiter *api = new_limiter("api", "1/s", store),
                       *namesake = new_limiter("api", "9/hour", store),
                       *elsewhere = new_limiter("other", "1/s", other_store);
    sluicegate_part parts[] = {PART(.limiter = api), PART(.limiter = NULL), PART(.limiter = api),
                               PART(.limiter = namesake, TEXT(key, "by user"))};
    OK(sluicegate_parts_check(parts, 4, &error));
    CONFIG(sluicegate_parts_check(parts, 0, &error), "1 to 16 limits, not 0");
    parts[1].limiter = namesake;
    CONFIG(sluicegate_parts_check(parts, 4, &error), "the same key");
    parts[1].limiter = elsewhere;
    CONFIG(sluicegate_parts_check(parts, 4, &error), "one store");
    sluicegate_limiter_free(api), sluicegate_limiter_free(namesake), sluicegate_limiter_free(elsewhere);
    sluicegate_store_free(other_store);
}

static void a_request_counts_once_for_its_frameworks_client_at_any_number_of_gates(sluicegate_store *store) {
    sluicegate_limiter *api = NULL;
    sluicegate_limiter_options options = {.size = sizeof options, .label = "Search"};
    OK(sluicegate_limiter_new("api@5f0c", "9/minute", store, &options, &api, &error));
    sluicegate_gate *gate = new_gate(NULL);
    sluicegate_part parts[] = {PART(.limiter = api, .cost = 1)};
    struct async_call first, second;
    OK(admit(gate, REQUEST(parts, TEXT(peer, "10.0.0.1"), TEXT(client, CLIENT), TEXT(applied, "")), &first));
    CHECK(strstr(sluicegate_text_data(first.admission.headers), "RateLimit: \"Search\";r=8;"));
    const char *applied = sluicegate_text_data(first.admission.applied);
    OK(admit(gate, REQUEST(parts, TEXT(forwarded, "for=" CLIENT), TEXT(client, "*"), TEXT(applied, applied)),
             &second));
    CHECK(second.admission.status == 0 && !second.admission.has_decision && used(api, CLIENT) == 1);
    CHECK(!pass_of(&first) && !pass_of(&second));
    sluicegate_text_free(first.admission.applied);
    sluicegate_text_free(second.admission.applied);
    sluicegate_gate_free(gate);
    sluicegate_limiter_free(api);
}

static void a_preflight_is_told_by_its_headers(sluicegate_store *unused) {
    (void)unused;
    uint32_t with_both = 0, with_one = 1;
    OK(sluicegate_request_is_preflight(KEY("Origin: null\r\nAccess-Control-Request-Method: PUT"), &with_both,
                                       &error));
    OK(sluicegate_request_is_preflight(KEY("Origin: null"), &with_one, &error));
    CHECK(with_both && !with_one);
}

void gate_tests(void) {
    RUN(limits_that_would_fail_every_request_are_refused_at_set_up);
    for (int round = 0; round < 2; round++) {
        is_async = round == 1;
        RUN(an_admission_has_the_decision_the_headers_and_a_refusals_body);
        RUN(shadow_results_come_beside_the_real_limiters_decision);
        RUN(a_part_counts_under_its_key_its_route_or_its_client);
        RUN(a_request_counts_once_for_its_frameworks_client_at_any_number_of_gates);
        RUN(the_first_settlement_says_whether_a_request_counts);
        RUN(a_pass_holds_its_slot_until_it_is_released_or_freed);
        RUN_ONCE(a_queued_request_has_a_delay_and_is_refunded_if_unserved);
        RUN(a_bad_request_takes_nothing);
    }
    RUN(a_preflight_is_told_by_its_headers);
    RUN(bad_options_and_outputs_are_errors);
    RUN_ONCE(an_admission_in_flight_outlives_its_gate_and_its_arguments);
}
