// Attempts: what the conformance cases don't reach.

#include "async_call.h"
#include "check.h"

static sluicegate_pass *begin(const sluicegate_limiter *limiter, const char *key, uint32_t reason) {
    sluicegate_item item = {sizeof item, limiter, KEY(key), 1};
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_pass *pass = NULL;
    CHECK(OK(sluicegate_items_attempt(&item, 1, &decision, &pass, &error)) && decision.reason == reason);
    return pass;
}

static bool is_blocked(const sluicegate_limiter *limiter, const char *key) {
    sluicegate_decision decision = NEW_DECISION;
    OK(sluicegate_limiter_peek(limiter, KEY(key), 1, &decision, &error));
    return decision.reason == SLUICEGATE_REASON_BLOCKED;
}

static void only_the_first_end_of_an_attempt_counts(sluicegate_store *store) {
    sluicegate_limiter *login = new_limiter("login", "1/hour block=1d", store);
    const uint32_t ends[] = {SLUICEGATE_SUCCEEDED, SLUICEGATE_FAILED};
    for (int fails = 0; fails < 2; fails++) {
        sluicegate_pass *pass = begin(login, "a", SLUICEGATE_REASON_OK);
        CHECK(begin(login, "a", SLUICEGATE_REASON_LIMITED) == NULL && !is_blocked(login, "a"));
        OK(sluicegate_pass_settle(pass, ends[fails], &error));
        OK(sluicegate_pass_settle(pass, ends[!fails], &error));
        OK(sluicegate_pass_release(pass, &error));
        OK(sluicegate_pass_settle(pass, SLUICEGATE_SUCCEEDED, &error));
        OK(sluicegate_pass_settle(NULL, ends[fails], &error));
        CHECK(used(login, "a") == fails && is_blocked(login, "a") == fails);
    }
    sluicegate_limiter_free(login);
}

static void a_freed_attempt_fails_even_after_its_limiter_is_freed(sluicegate_store *store) {
    sluicegate_limiter *freed = new_limiter("login", "1/hour block=1d", store);
    sluicegate_limiter *login = new_limiter("login", "1/hour", store);
    sluicegate_pass *pass = begin(freed, "a", SLUICEGATE_REASON_OK);
    sluicegate_limiter_free(freed);
    sluicegate_pass_free(pass);
    for (int i = 0; i < 3000 && !is_blocked(login, "a"); i++)
        nap();
    CHECK(is_blocked(login, "a"));
    sluicegate_limiter_free(login);
}

static void an_async_attempt_gives_only_a_decision_and_a_pass(sluicegate_store *store) {
    sluicegate_limiter *login = new_limiter("login", "2/hour", store);
    sluicegate_item items[] = {{sizeof *items, login, KEY("a"), 1}, {sizeof *items, login, KEY("b"), 2}};
    struct async_call first, second;
    OK(run_call(&first, CALL(ATTEMPT, .items = items, .count = 2)));
    OK(run_call(&second, CALL(ATTEMPT, .items = items, .count = 2)));
    CHECK(first.admission.has_decision && first.decision.allowed && first.admission.pass);
    CHECK(!second.decision.allowed && second.decision.index == 1 && !second.admission.pass);
    CHECK(!first.admission.headers && !second.admission.headers && !second.admission.body);
    OK(run_call(&second, CALL(SETTLE, .handle = first.admission.pass, .status = SLUICEGATE_SUCCEEDED)));
    sluicegate_pass_free(first.admission.pass);
    CHECK(used(login, "a") == 0 && used(login, "b") == 0);
    sluicegate_limiter_free(login);
}

static void a_bad_attempt_counts_nothing(sluicegate_store *store) {
    sluicegate_limiter *login = new_limiter("login", "2/hour", store);
    sluicegate_item items[] = {{sizeof *items, login, KEY("a"), 1}, {sizeof *items, NULL, KEY("b"), 1}};
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_pass *pass = NULL;
    struct async_call async;
    CONFIG(sluicegate_items_attempt(items, 1, &decision, NULL, &error), "pass");
    CONFIG(sluicegate_items_attempt(items, 1, NULL, &pass, &error), "decision");
    CONFIG(sluicegate_items_attempt(NULL, 1, &decision, &pass, &error), "item");
    CONFIG(sluicegate_items_attempt(items, 0, &decision, &pass, &error), "1 to 16");
    HANDLE(sluicegate_items_attempt(items, 2, &decision, &pass, &error), "limiter");
    CONFIG(run_call(&async, CALL(ATTEMPT, .count = 1)), "item");
    HANDLE(run_call(&async, CALL(ATTEMPT, .items = items, .count = 2)), "limiter");
    CHECK(pass == NULL && used(login, "a") == 0);
    sluicegate_limiter_free(login);
}

void attempt_tests(void) {
    RUN(only_the_first_end_of_an_attempt_counts);
    RUN(a_freed_attempt_fails_even_after_its_limiter_is_freed);
    RUN(an_async_attempt_gives_only_a_decision_and_a_pass);
    RUN(a_bad_attempt_counts_nothing);
}
