// A small test harness. Run the tests from the checkout's root.

#ifndef CHECK_H
#define CHECK_H

#include "server.h"

#include <jansson.h>
#include <sluicegate.h>
#include <stdbool.h>
#include <string.h>

#define SECOND INT64_C(1000000)
#define KEY(text) (text), strlen(text)
#define NEW_DECISION ((sluicegate_decision){.size = sizeof(sluicegate_decision)})
#define NEW_GRANT ((sluicegate_grant){.size = sizeof(sluicegate_grant)})
#define NEW_ADMISSION(at) ((sluicegate_admission){.size = sizeof(sluicegate_admission), .decision = (at)})
#define OVERRIDE(...) (&(sluicegate_override){.size = sizeof(sluicegate_override), __VA_ARGS__})

// Where a call under OK or FAILS puts its message.
extern _Thread_local sluicegate_text *error;

// Runs from the first test to the last.
extern struct server redis;

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
#define OK(call) check_status((call), SLUICEGATE_OK, "", __FILE__, __LINE__)
#define FAILS(call, status, words) check_status((call), (status), (words), __FILE__, __LINE__)
#define CONFIG(call, words) FAILS(call, SLUICEGATE_CONFIG_ERROR, words)
#define HANDLE(call, words) FAILS(call, SLUICEGATE_HANDLE_ERROR, words)
#define RUN(test) run(#test, test)
#define RUN_LIVE(test) run_live(#test, test)
#define RUN_ONCE(test) run_once(#test, test)

bool check(bool holds, const char *what, const char *file, int line);
bool check_status(sluicegate_status actual, sluicegate_status expected, const char *words, const char *file,
                  int line);

// Runs a test on a fresh store of each kind, under a manual clock.
void run(const char *name, void (*test)(sluicegate_store *));
void run_once(const char *name, void (*test)(void));

// Runs a test on the URL of an empty shared file, and then of an empty Redis, under the real clock.
void run_live(const char *name, void (*test)(const char *url));

// Forks a child that runs `work` and exits. It ends well if all of its checks hold, within a minute.
pid_t start_child(void (*work)(const void *), const void *argument);
bool ends_well(pid_t child);

// Sleeps for 10 ms.
void nap(void);

// A path in a folder that is removed at the end. Valid until the next call.
const char *temporary_path(void);

sluicegate_store *open_store(const char *url);
sluicegate_limiter *new_limiter(const char *name, const char *rules, sluicegate_store *store);
int64_t used(const sluicegate_limiter *limiter, const char *key);

// Its leases last 30 seconds.
sluicegate_in_flight_limiter *new_in_flight(const char *name, int64_t limit, sluicegate_store *store);

// Whether the key has a free slot, now or within 30 seconds. Neither keeps it.
bool has_room(const sluicegate_in_flight_limiter *limiter, const char *key);
bool gets_room(const sluicegate_in_flight_limiter *limiter, const char *key);

// Both free the text.
bool text_is(sluicegate_text *text, const char *expected);
json_t *parse(sluicegate_text *text);

// Runs before anything has been counted, since a process chooses its metrics file only once.
void metrics_tests(void);

void async_tests(void);
void attempt_tests(void);
void bad_input_tests(void);
void conformance_tests(void);
void freeing_tests(void);
void gate_tests(void);
void in_flight_tests(void);
void operation_tests(void);
void outage_tests(void);
void override_tests(void);
void remote_tests(void);
void request_tests(void);
void slot_wait_tests(void);
void wait_tests(void);

// What `tests native` runs instead, for valgrind is too slow or too strict.
void cancellation_tests(void);
void exit_tests(void);
void fork_tests(void);
void native_conformance_tests(void);
void native_remote_tests(void);
void unloading_tests(void);

// What `tests memory` runs, and `tests panics` with target/failing-clock.so preloaded.
void memory_tests(void);
void panic_tests(void);

#endif
