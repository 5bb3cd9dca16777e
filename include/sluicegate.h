/* Sluicegate's C ABI. docs/reference/c.md is the manual.
 *
 * - A call that can fail returns a status. On a failure it stores a message in `*error`, unless
 *   `error` is NULL; free it with sluicegate_text_free. It changes no other output.
 * - Durations are microseconds, and times Unix microseconds.
 * - Settings are NUL-terminated UTF-8. What comes from a request is a pointer and a length.
 * - Set a struct's `size` to its sizeof before passing it, as an input or as an output.
 * - Handles may be shared by threads. Using a freed one is an error, and freeing one again, or
 *   NULL, does nothing.
 *
 * Made by cbindgen: run `make header` after changing crates/sluicegate-ffi. */

#ifndef SLUICEGATE_H
#define SLUICEGATE_H

#include <stddef.h>
#include <stdint.h>

// The version of the ABI that this header describes. Each version has all of the earlier ones.
#define SLUICEGATE_ABI_VERSION 2

// In place of a response's status: the request ended during its delay, so it is refunded.
#define SLUICEGATE_UNSERVED 0

// In place of a response's status: the attempt has succeeded, so its cost is given back.
#define SLUICEGATE_SUCCEEDED 1

// In place of a response's status: the attempt has failed. If that has used up a rule with `block=`, the block starts.
#define SLUICEGATE_FAILED 2

// The longest time-out, `max_wait` or block: 366 days.
#define SLUICEGATE_MAX_WAIT 31622400000000

// The most bytes in a key.
#define SLUICEGATE_MAX_KEY 65536

// `sluicegate_limiter_consume`: a limiter, `key` and `cost`. Gives a decision.
#define SLUICEGATE_CALL_CONSUME 1

// `sluicegate_limiter_peek`: a limiter, `key` and `cost`. Gives a decision.
#define SLUICEGATE_CALL_PEEK 2

// `sluicegate_limiter_reserve`: a limiter, `key`, `cost`, and `max_wait` in `duration`. Gives a decision.
#define SLUICEGATE_CALL_RESERVE 3

// `sluicegate_limiter_charge`: a limiter, `key` and `cost`. Gives a decision.
#define SLUICEGATE_CALL_CHARGE 4

// `sluicegate_items_consume`: no handle, `items` and `count`. Gives a decision.
#define SLUICEGATE_CALL_CONSUME_ALL 5

// `sluicegate_limiter_refund`: a limiter, `key`, `cost` and `at`.
#define SLUICEGATE_CALL_REFUND 6

// `sluicegate_limiter_block`: a limiter, `key` and `duration`.
#define SLUICEGATE_CALL_BLOCK 7

// `sluicegate_limiter_reset`: a limiter and `key`.
#define SLUICEGATE_CALL_RESET 8

// `sluicegate_limiter_usage`: a limiter and `key`. Gives a text.
#define SLUICEGATE_CALL_USAGE 9

// `sluicegate_store_inspect`: a store, `name` and `key`. Gives a text.
#define SLUICEGATE_CALL_INSPECT 10

// `sluicegate_store_ping`: a store.
#define SLUICEGATE_CALL_PING 11

// `sluicegate_keys_next`: a listing that has no call in flight. Gives a text, or none at the end.
#define SLUICEGATE_CALL_NEXT_KEY 12

// `sluicegate_waiter_step`: a waiter that has no call in flight. Gives a sleep, or else a decision.
#define SLUICEGATE_CALL_WAITER_STEP 13

// Frees a waiter that has no call in flight, and answers when its refunds are made. Unlike
// `sluicegate_waiter_free`, it also undoes a wait that `SLUICEGATE_CALL_WAITER_STEP` has ended.
#define SLUICEGATE_CALL_WAITER_CANCEL 14

// `sluicegate_in_flight_limiter_acquire`: an in-flight limiter, `key`, and the time-out in `duration`. Gives a
// grant. It can't be cancelled: for that, step an acquirer.
#define SLUICEGATE_CALL_ACQUIRE 15

// `sluicegate_acquirer_step`: an acquirer that has no call in flight. Gives a sleep, or else a grant.
#define SLUICEGATE_CALL_ACQUIRER_STEP 16

// `sluicegate_lease_renew`: a lease. Gives the number 1 if it is live, else 0.
#define SLUICEGATE_CALL_RENEW 17

// `sluicegate_lease_release`: a lease. Gives the count as a number.
#define SLUICEGATE_CALL_RELEASE 18

// `sluicegate_gate_admit`: a gate and `request`. Gives an admission.
#define SLUICEGATE_CALL_ADMIT 19

// `sluicegate_pass_settle`: a pass and `status`.
#define SLUICEGATE_CALL_SETTLE 20

// `sluicegate_wait_pause` with no `at_most`: a waiter, an acquirer or a pass that has no call in flight.
#define SLUICEGATE_CALL_PAUSE 21

// `sluicegate_pass_step`: a pass that has no call in flight. Gives a sleep, or else an admission.
#define SLUICEGATE_CALL_PASS_STEP 22

// `sluicegate_outbound_respond`: a waiter, `status`, `headers` and `can_resend`. Gives the number 1 to send again, else 0.
#define SLUICEGATE_CALL_RESPOND 23

// `sluicegate_outbound_settle`: a waiter, `costs` and `count`.
#define SLUICEGATE_CALL_SETTLE_COSTS 24

// `sluicegate_items_attempt`: no handle, `items` and `count`. Gives an admission, which has only the decision and the pass.
#define SLUICEGATE_CALL_ATTEMPT 25

// `sluicegate_override_set`: a limiter or an in-flight limiter, and `setting`.
#define SLUICEGATE_CALL_SET_OVERRIDE 26

// `sluicegate_override_remove`: the same. Gives the number 1 if there was one, else 0.
#define SLUICEGATE_CALL_REMOVE_OVERRIDE 27

// `sluicegate_override_list`: a limiter or an in-flight limiter. Gives a text.
#define SLUICEGATE_CALL_OVERRIDES 28

// The call fits every rule.
#define SLUICEGATE_REASON_OK 0

// A rule refuses it for now.
#define SLUICEGATE_REASON_LIMITED 1

// The key is blocked.
#define SLUICEGATE_REASON_BLOCKED 2

// No wait helps: the cost is more than a rule can ever admit.
#define SLUICEGATE_REASON_TOO_LARGE 3

// The store failed, and the failure policy refuses.
#define SLUICEGATE_REASON_STORE_ERROR 4

// JSON's null.
#define SLUICEGATE_FIELD_NULL 0

// `number` is 1 for true, and 0 for false.
#define SLUICEGATE_FIELD_FLAG 1

// `number` is a count or a time.
#define SLUICEGATE_FIELD_NUMBER 2

// `number` is a duration.
#define SLUICEGATE_FIELD_DURATION 3

// `text` is a string of `number` bytes, with no NUL after them.
#define SLUICEGATE_FIELD_TEXT 4

// An array. Its `number` elements come next.
#define SLUICEGATE_FIELD_LIST 5

// An object. Its `number` members come next.
#define SLUICEGATE_FIELD_OBJECT 6

// A wait for a slot whose sleeping is left to the caller, so that it can be cancelled or run on an event loop.
typedef struct sluicegate_acquirer sluicegate_acquirer;

// All that a web framework's adapter does with a request, apart from the framework.
typedef struct sluicegate_gate sluicegate_gate;

// Caps how much work goes on at once for each key. Those of one name on one store count together.
typedef struct sluicegate_in_flight_limiter sluicegate_in_flight_limiter;

// A listing of a limiter's keys, in no particular order.
typedef struct sluicegate_keys sluicegate_keys;

// A slot that work holds. The library renews it until it is released or freed, or the process exits. In a forked
// child it holds nothing.
// NULL and a freed handle are leases that are over, and no error.
typedef struct sluicegate_lease sluicegate_lease;

// Applies rules to keys. Limiters of one name on one store count together, in any language.
typedef struct sluicegate_limiter sluicegate_limiter;

// What an admitted request or an attempt still holds: charges that its response may undo, and slots. NULL and a freed handle
// hold nothing, and are no error.
typedef struct sluicegate_pass sluicegate_pass;

// Where limiters keep their counts.
typedef struct sluicegate_store sluicegate_store;

// Bytes that the caller must free: a message, JSON, a key or headers.
typedef struct sluicegate_text sluicegate_text;

// A wait whose sleeping is left to the caller, so that it can be cancelled or run on an event loop.
typedef struct sluicegate_waiter sluicegate_waiter;

// How a call went: `SLUICEGATE_OK`, or a failure. Later versions may add failures.
typedef int32_t sluicegate_status;

// Whether work may go ahead, and its lease.
typedef struct sluicegate_grant {
  // Set this to `sizeof(sluicegate_grant)`.
  uint32_t size;
  // 1 if the work may go ahead: the reason is OK, or the limiter is in shadow mode. Else 0.
  uint32_t allowed;
  // A `SLUICEGATE_REASON_`: `TOO_LARGE` is for a limit of 0.
  uint32_t reason;
  // 1 if the store failed, so that the answer came from the failure policy. Else 0.
  uint32_t degraded;
  // The key's limit: the limiter's, or that of an override.
  int64_t limit;
  // The key's free slots after the call.
  int64_t remaining;
  // The key's live leases after the call, or -1 if nothing counted them.
  int64_t count;
  // If the reason is OK, the lease, which you must free; else NULL.
  struct sluicegate_lease *lease;
} sluicegate_grant;

// Whether a call may go ahead, and what is left of the limit.
typedef struct sluicegate_decision {
  // Set this to `sizeof(sluicegate_decision)`.
  uint32_t size;
  // 1 if the call may go ahead: the reason is OK, or the limiter is in shadow mode. Else 0.
  uint32_t allowed;
  // A `SLUICEGATE_REASON_`. Later versions may add more.
  uint32_t reason;
  // 1 if the store failed, so that the answer came from the failure policy. Else 0.
  uint32_t degraded;
  // The deciding rule's position, from 0.
  uint32_t rule;
  // The deciding item's position, in a call over several; else 0.
  uint32_t index;
  // The deciding rule's capacity.
  int64_t limit;
  // What that rule has left after the call.
  int64_t remaining;
  // The least wait after which the same call is allowed: 0 if it was, and -1 if no wait helps.
  int64_t retry_after;
  // The least wait until that rule is unused, or a refusing block ends if later.
  int64_t reset_after;
  // How long to hold an allowed call. A wait has already slept it.
  int64_t delay;
  // What was taken: 0 for a refusal or a peek.
  int64_t cost;
  // The store's time, for a refund.
  int64_t at;
  // The least wait until the deciding rule has more left, which the RateLimit header says; 0 if it is unused.
  int64_t more_after;
  // 0 under the limiter's own rules. Under an override's, a number from which the headers are made.
  int64_t policy;
} sluicegate_decision;

// What is to become of a request. Free its texts and its pass.
typedef struct sluicegate_admission {
  // Set this to `sizeof(sluicegate_admission)`.
  uint32_t size;
  // 0 to serve the request; else the status to refuse it with.
  uint32_t status;
  // A refusal's `SLUICEGATE_REASON_`; else OK.
  uint32_t reason;
  // 1 if `*decision` was set: the request has a rate limit, and no in-flight limit refused it.
  uint32_t has_decision;
  // Point this at where the rate limits' decision is to go. Its `index` is among the parts.
  struct sluicegate_decision *decision;
  // If it isn't 0, the request is to be held for about this long: see `sluicegate_pass_step`.
  int64_t delay;
  // The headers to send, refused or not, each as "Name: value\r\n"; NULL for none. Access-Control-Expose-Headers adds to
  // any that the response has.
  struct sluicegate_text *headers;
  // A refusal's body, to send as application/problem+json; else NULL.
  struct sluicegate_text *body;
  // NULL if there is nothing to do when the request is answered or ends.
  struct sluicegate_pass *pass;
  // To give to the request's next gate. It is NULL for a refusal, and if the request's `applied` was NULL.
  struct sluicegate_text *applied;
  // `[{"limiter", "reason"}]`: what each limit in shadow mode would have done with the request; NULL for none.
  struct sluicegate_text *shadows;
} sluicegate_admission;

// One part of a call over several records.
typedef struct sluicegate_item {
  // Set this to `sizeof(sluicegate_item)`.
  uint32_t size;
  // The limiter.
  const struct sluicegate_limiter *limiter;
  // The key.
  const char *key;
  // Its length in bytes.
  size_t key_length;
  // The cost.
  int64_t cost;
} sluicegate_item;

// A gate's options. NULL is each one's default.
typedef struct sluicegate_gate_options {
  // Set this to `sizeof(sluicegate_gate_options)`.
  uint32_t size;
  // As in `sluicegate_client_key`, and the word "forwarded" for proxies that write that header. NULL leaves it to each request's `client`.
  const char *trusted_proxies;
  // Which responses count: "all" (the default), "failed" or "successful".
  const char *count;
  // "ietf" (the default), "legacy", "both" or "none".
  const char *headers;
  // A refusal's `detail`.
  const char *message;
} sluicegate_gate_options;

// One limit on a request.
typedef struct sluicegate_part {
  // Set this to `sizeof(sluicegate_part)`.
  uint32_t size;
  // 1 to count each route apart.
  uint32_t per_route;
  // A limiter, or an in-flight limiter.
  const void *limiter;
  // The key; NULL for the client's.
  const char *key;
  // Its length in bytes.
  size_t key_length;
  // The cost. An in-flight limiter has no use for it.
  int64_t cost;
} sluicegate_part;

// A request, as a gate sees it. A text that it lacks is NULL.
typedef struct sluicegate_request {
  // Set this to `sizeof(sluicegate_request)`.
  uint32_t size;
  // The connection's remote address.
  const char *peer;
  // Its length in bytes.
  size_t peer_length;
  // Every X-Forwarded-For header, joined with commas.
  const char *forwarded_for;
  // Its length in bytes.
  size_t forwarded_for_length;
  // The route's template, such as "/users/{id}".
  const char *route;
  // Its length in bytes.
  size_t route_length;
  // Its limits. The rate limiters among them must be on one store.
  const struct sluicegate_part *parts;
  // How many there are: 1 to 16.
  size_t count;
  // Every Forwarded header, joined with commas.
  const char *forwarded;
  // Its length in bytes.
  size_t forwarded_length;
  // The client's address as the framework has worked it out, or "*" if the framework trusts every proxy.
  const char *client;
  // Its length in bytes.
  size_t client_length;
  // Where a request can meet several gates: "" at the first, and then its last admission's `applied`. No limit then counts twice.
  const char *applied;
  // Its length in bytes.
  size_t applied_length;
} sluicegate_request;

// An in-flight limiter's options. Zero is each one's default.
typedef struct sluicegate_in_flight_options {
  // Set this to `sizeof(sluicegate_in_flight_options)`.
  uint32_t size;
  // 1 to count as usual but allow every call, without waiting.
  uint32_t shadow;
  // "local", "allow", "deny" or "raise"; NULL for the store's.
  const char *on_error;
  // The lease time, which is how long a dead or paused process keeps its slot; NULL for 30 seconds.
  const int64_t *lease;
  // How long the library goes on renewing a lease; NULL for as long as it is held.
  const int64_t *max_hold;
} sluicegate_in_flight_options;

// A limiter's options. Zero is each one's default.
typedef struct sluicegate_limiter_options {
  // Set this to `sizeof(sluicegate_limiter_options)`.
  uint32_t size;
  // 1 to count as usual but allow every call.
  uint32_t shadow;
  // "local", "allow", "deny" or "raise"; NULL for the store's.
  const char *on_error;
  // What headers call the limiter; NULL for its name.
  const char *label;
  // For an adapter that counts under keys which it has made from the user's: the user's key, by which overrides are
  // then looked up. NULL looks them up by each call's key.
  const char *override_key;
  // Its length in bytes.
  size_t override_key_length;
  // 1 to keep to the limiter's own rules, whatever overrides there are.
  uint32_t ignores_overrides;
  // For an adapter whose keys are hashes: the client's address or id, perhaps after a `|`, which the command then shows
  // beside the key. Only its first 128 bytes are kept. NULL for none.
  const char *alias;
} sluicegate_limiter_options;

// Takes one line, with no line end, which is valid until it returns. It may be called on any thread.
// A line that begins with `error: ` is an error, and any other a warning.
typedef void (*sluicegate_log_callback)(void *context, const char *line);

// An HTTP client's options. Zero is each one's default.
typedef struct sluicegate_outbound_options {
  // Set this to `sizeof(sluicegate_outbound_options)`.
  uint32_t size;
  // How many times a request that the provider refuses is sent again; NULL for 2.
  const int64_t *retries;
  // The longest pause that a provider can bring about; NULL for a minute.
  const int64_t *max_pause;
  // How long a request may wait for room; NULL for as long as it takes.
  const int64_t *timeout;
  // How much longer one request may take to arrive than another; NULL for 5% of each rule's period, up to 2 seconds.
  const int64_t *margin;
  // Within a process, a higher one goes first.
  int64_t priority;
} sluicegate_outbound_options;

// Which keys an override is for, and what they get. Removing one reads only `kind` and `pattern`.
typedef struct sluicegate_override {
  // Set this to `sizeof(sluicegate_override)`.
  uint32_t size;
  // "key" (the default, for NULL), "network", "prefix" or "all".
  const char *kind;
  // The key, the network such as "10.0.0.0/8", or the prefix. It is not read for "all".
  const char *pattern;
  // Its length in bytes.
  size_t pattern_length;
  // Rule text or, for an in-flight limiter, a number such as "5". Both kinds take "unlimited".
  const char *limit;
  // How long it lasts; NULL for until it is removed.
  const int64_t *duration;
  // Why it is set, in up to 256 bytes, or NULL.
  const char *note;
} sluicegate_override;

// One value of a JSON text. Its pointers are valid until that text is freed.
typedef struct sluicegate_field {
  // Set this to `sizeof(sluicegate_field)`.
  uint32_t size;
  // A `SLUICEGATE_FIELD_`.
  uint32_t kind;
  // The name of an object's member, with no NUL after it.
  const char *name;
  // Its length in bytes; 0 for a value that is not a member.
  size_t name_length;
  // As the kind says.
  int64_t number;
  // As the kind says.
  const char *text;
} sluicegate_field;

// An operation and its arguments. Only the fields that the operation names are read.
typedef struct sluicegate_call {
  // Set this to `sizeof(sluicegate_call)`.
  uint32_t size;
  // A `SLUICEGATE_CALL_`.
  uint32_t operation;
  // The limiter, or whatever other handle the operation names.
  const void *handle;
  // The key.
  const char *key;
  // Its length in bytes.
  size_t key_length;
  // The cost.
  int64_t cost;
  // A block's length, a reservation's `max_wait`, or a time-out.
  int64_t duration;
  // When a refund's cost was taken, or NULL.
  const int64_t *at;
  // A limiter's name.
  const char *name;
  // The items.
  const struct sluicegate_item *items;
  // How many there are.
  size_t count;
  // The request.
  const struct sluicegate_request *request;
  // A response's status.
  uint32_t status;
  // Its headers.
  const char *headers;
  // Their length in bytes.
  size_t headers_length;
  // What its request turned out to cost.
  const int64_t *costs;
  // 1 if its request can be sent again.
  uint32_t can_resend;
  // An override.
  const struct sluicegate_override *setting;
} sluicegate_call;

// What a `sluicegate_call` gave.
typedef struct sluicegate_reply {
  // Set this to `sizeof(sluicegate_reply)`.
  uint32_t size;
  // The decision. For an operation that can give one, point this at where it is to go.
  struct sluicegate_decision *decision;
  // JSON or a key, which you must free; else NULL.
  struct sluicegate_text *text;
  // How long to sleep before the next step of a wait; else 0.
  int64_t sleep;
  // The grant. For an operation that can give one, point this at where it is to go.
  struct sluicegate_grant *grant;
  // The number, for an operation that gives one; else 0.
  int64_t number;
  // The admission. For an operation that gives one, point this at where it is to go.
  struct sluicegate_admission *admission;
} sluicegate_reply;

// Takes the end of a pending call. The reply and its structs are valid until this returns. The handles in
// them, and on a failure `error`, are yours to free. Other calls wait for this thread, so be quick: start
// calls and free handles if you like, but don't block.
typedef void (*sluicegate_call_callback)(void *context,
                                         sluicegate_status status,
                                         const struct sluicegate_reply *reply,
                                         struct sluicegate_text *error);

// The call was made. A refusal is `SLUICEGATE_OK` too.
#define SLUICEGATE_OK 0

// A rule, a URL or an argument is wrong. Nothing was counted.
#define SLUICEGATE_CONFIG_ERROR 1

// The store failed.
#define SLUICEGATE_STORE_ERROR 2

// A handle is NULL, has been freed, or is of another type. Nothing was counted.
#define SLUICEGATE_HANDLE_ERROR 3

// The library has a bug. The process can go on.
#define SLUICEGATE_INTERNAL_ERROR 4

// Only from `sluicegate_call_start`, and not a failure: the callback will get the answer.
#define SLUICEGATE_PENDING 5

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's `SLUICEGATE_ABI_VERSION`. A program needs one that is at least its header's.
uint32_t sluicegate_abi_version(void);

// The library's release, such as "1.2.3". Never freed.
const char *sluicegate_version(void);

// Copies the key and starts the time-out. Nothing is taken before the first step.
sluicegate_status sluicegate_acquirer_new(const struct sluicegate_in_flight_limiter *limiter,
                                          const char *key,
                                          size_t key_length,
                                          int64_t timeout,
                                          struct sluicegate_acquirer **acquirer,
                                          struct sluicegate_text **error);

// `sluicegate_acquirer_new`, whose priority is 0. Within a process, a higher one goes first.
sluicegate_status sluicegate_acquirer_new_with_priority(const struct sluicegate_in_flight_limiter *limiter,
                                                        const char *key,
                                                        size_t key_length,
                                                        int64_t timeout,
                                                        int64_t priority,
                                                        struct sluicegate_acquirer **acquirer,
                                                        struct sluicegate_text **error);

// Does all that can be done without sleeping. If `*sleep` is then 0, the wait is over and `*grant` is set.
// Otherwise sleep that long or pause, and step again; waking early does no harm. A step after the end asks for
// another slot.
sluicegate_status sluicegate_acquirer_step(const struct sluicegate_acquirer *acquirer,
                                           int64_t *sleep,
                                           struct sluicegate_grant *grant,
                                           struct sluicegate_text **error);

// Frees an acquirer, which holds no slot between its steps. A step in flight still gives its answer.
void sluicegate_acquirer_free(struct sluicegate_acquirer *acquirer);

// Serves the delay of a pass's request, in steps as for a waiter. When `*sleep` is 0, `*admission` is set. If its status is 0 it
// is empty, and the request may be served. Otherwise the key was blocked meanwhile: send this refusal instead.
//
// Releasing the pass before then refunds the request.
sluicegate_status sluicegate_pass_step(const struct sluicegate_pass *pass,
                                       int64_t *sleep,
                                       struct sluicegate_admission *admission,
                                       struct sluicegate_text **error);

// Tells a pass its response's status, or `SLUICEGATE_UNSERVED`, and refunds the request if that doesn't count.
// Only the first call does anything. A store's failure is no error.
sluicegate_status sluicegate_pass_settle(const struct sluicegate_pass *pass,
                                         uint32_t status,
                                         struct sluicegate_text **error);

// Frees a pass's slots and its handle, when its request is over. One that was never settled counts.
sluicegate_status sluicegate_pass_release(struct sluicegate_pass *pass, struct sluicegate_text **error);

// `sluicegate_pass_release` that never waits for the network. On a remote store it goes on in the background.
void sluicegate_pass_free(struct sluicegate_pass *pass);

// Begins an attempt on the items of `sluicegate_items_consume`: on all of them, or on none. It is counted at once, but
// starts no block.
//
// Settle `*pass` with `SLUICEGATE_SUCCEEDED` or `SLUICEGATE_FAILED`, and then release or free it. One that was never
// settled counts as failed. It is NULL if nothing was counted, as after a refusal.
sluicegate_status sluicegate_items_attempt(const struct sluicegate_item *items,
                                           size_t count,
                                           struct sluicegate_decision *decision,
                                           struct sluicegate_pass **pass,
                                           struct sluicegate_text **error);

// A reason's name in every language, such as "too_large", or "unknown". Never freed.
const char *sluicegate_reason_name(uint32_t reason);

// Reads a duration as rule text has it, such as "30s" or "15 minutes": from 1 ms to 366 days.
sluicegate_status sluicegate_duration_parse(const char *text,
                                            int64_t *duration,
                                            struct sluicegate_text **error);

// Makes a gate. `options` may be NULL.
sluicegate_status sluicegate_gate_new(const struct sluicegate_gate_options *options,
                                      struct sluicegate_gate **gate,
                                      struct sluicegate_text **error);

// Refuses a middleware's limits if they would fail every request, as limiters on two stores would. Call it when the
// middleware is set up. It calls no store.
//
// A part whose limiter is chosen for each request has NULL there. A key is any bytes that stand for how the real one is
// found, so parts that find theirs in the same way have the same.
sluicegate_status sluicegate_parts_check(const struct sluicegate_part *parts,
                                         size_t count,
                                         struct sluicegate_text **error);

// Frees a gate. Its passes go on.
void sluicegate_gate_free(struct sluicegate_gate *gate);

// Applies a request's limits, all or nothing.
sluicegate_status sluicegate_gate_admit(const struct sluicegate_gate *gate,
                                        const struct sluicegate_request *request,
                                        struct sluicegate_admission *admission,
                                        struct sluicegate_text **error);

// Consumes from 1 to 16 different records of one store: from all of them, or from none.
sluicegate_status sluicegate_items_consume(const struct sluicegate_item *items,
                                           size_t count,
                                           struct sluicegate_decision *decision,
                                           struct sluicegate_text **error);

// `sluicegate_limiter_wait` over the same items.
sluicegate_status sluicegate_items_wait(const struct sluicegate_item *items,
                                        size_t count,
                                        int64_t timeout,
                                        struct sluicegate_decision *decision,
                                        struct sluicegate_text **error);

// Sleeps for the delay of `*decision`, which has just allowed these items, and then replaces it. The new one is a refusal if a
// key was blocked meanwhile, and nothing is counted then. Unlike a plain sleep, this keeps to the rule after a stall.
sluicegate_status sluicegate_items_delay(const struct sluicegate_item *items,
                                         size_t count,
                                         struct sluicegate_decision *decision,
                                         struct sluicegate_text **error);

// Gives a decision's response headers, each as "Name: value\r\n".
//
// `limiter` is the one that decided: in a call over several items, that of the decision's `index`.
// `style` is "ietf" (the default, for NULL), "legacy" or "both".
sluicegate_status sluicegate_decision_headers(const struct sluicegate_decision *decision,
                                              const struct sluicegate_limiter *limiter,
                                              const char *style,
                                              struct sluicegate_text **headers,
                                              struct sluicegate_text **error);

// `sluicegate_decision_headers` into your own buffer, which is quicker. `*length` is the headers' length,
// without a NUL. If that is more than `capacity`, call again with more room.
sluicegate_status sluicegate_decision_write_headers(const struct sluicegate_decision *decision,
                                                    const struct sluicegate_limiter *limiter,
                                                    const char *style,
                                                    char *buffer,
                                                    size_t capacity,
                                                    size_t *length,
                                                    struct sluicegate_text **error);

// Gives the key of the nearest address that isn't a trusted proxy's.
//
// `peer` is the connection's remote address. `forwarded_for` is the X-Forwarded-For or the Forwarded header, or NULL.
// `trusted_proxies` lists addresses and networks, such as "10.0.0.0/8, ::1", and "unix" for a peer that has
// no address. Or it is the number of proxies, such as "2". NULL trusts none.
sluicegate_status sluicegate_client_key(const char *peer,
                                        size_t peer_length,
                                        const char *forwarded_for,
                                        size_t forwarded_for_length,
                                        const char *trusted_proxies,
                                        struct sluicegate_text **key,
                                        struct sluicegate_text **error);

// Sets `*is_preflight` to 1 if an OPTIONS request is a CORS preflight, which a middleware lets by uncounted. Else to 0.
// `headers` has a line of "Name: value" for each of the request's.
sluicegate_status sluicegate_request_is_preflight(const char *headers,
                                                  size_t headers_length,
                                                  uint32_t *is_preflight,
                                                  struct sluicegate_text **error);

// Makes an in-flight limiter that allows each key `limit` leases at once: from 0 to 10,000, or to 256 on
// Memcached. `options` may be NULL.
sluicegate_status sluicegate_in_flight_limiter_new(const char *name,
                                                   int64_t limit,
                                                   const struct sluicegate_store *store,
                                                   const struct sluicegate_in_flight_options *options,
                                                   struct sluicegate_in_flight_limiter **limiter,
                                                   struct sluicegate_text **error);

// Frees an in-flight limiter. Its leases go on.
void sluicegate_in_flight_limiter_free(struct sluicegate_in_flight_limiter *limiter);

// Takes one of the key's slots, sleeping up to `timeout` for one. Free the grant's lease when the work ends.
sluicegate_status sluicegate_in_flight_limiter_acquire(const struct sluicegate_in_flight_limiter *limiter,
                                                       const char *key,
                                                       size_t key_length,
                                                       int64_t timeout,
                                                       struct sluicegate_grant *grant,
                                                       struct sluicegate_text **error);

// Starts a listing of the live keys of a limiter's name or, if `blocked` is 1, of the blocked ones.
sluicegate_status sluicegate_limiter_keys(const struct sluicegate_limiter *limiter,
                                          uint32_t blocked,
                                          struct sluicegate_keys **keys,
                                          struct sluicegate_text **error);

// Gives the next key, or NULL at the end.
sluicegate_status sluicegate_keys_next(const struct sluicegate_keys *keys,
                                       struct sluicegate_text **key,
                                       struct sluicegate_text **error);

// Frees a listing.
void sluicegate_keys_free(struct sluicegate_keys *keys);

// Starts the lease time afresh. Gives 0 for a lease that is over, else 1. If the store fails, it gives whether
// the last renewal still holds, or under "raise" fails.
sluicegate_status sluicegate_lease_renew(const struct sluicegate_lease *lease,
                                         uint32_t *is_live,
                                         struct sluicegate_text **error);

// Frees the lease's slot and its handle. `*count`, unless that is NULL, is then the key's live leases, or -1
// if nothing counted them. A store's failure is no error: the library goes on trying until the lease runs out.
sluicegate_status sluicegate_lease_release(struct sluicegate_lease *lease,
                                           int64_t *count,
                                           struct sluicegate_text **error);

// `sluicegate_lease_release` that never waits for the network, for a garbage collector or an event loop.
// On a remote store the slot is freed in the background.
void sluicegate_lease_free(struct sluicegate_lease *lease);

// Makes a limiter from rule text such as "100/minute". `options` may be NULL.
sluicegate_status sluicegate_limiter_new(const char *name,
                                         const char *rules,
                                         const struct sluicegate_store *store,
                                         const struct sluicegate_limiter_options *options,
                                         struct sluicegate_limiter **limiter,
                                         struct sluicegate_text **error);

// Frees a limiter. Its counts stay in the store.
void sluicegate_limiter_free(struct sluicegate_limiter *limiter);

// Gives `[{"text", "algorithm", "count", "period", "limit", "burst", "queue", "stepped", "align",
// "anchor", "block", "block_max"}]`, an object for each of the limiter's own rules. `align` and `anchor` may be null.
sluicegate_status sluicegate_limiter_rules(const struct sluicegate_limiter *limiter,
                                           struct sluicegate_text **json,
                                           struct sluicegate_text **error);

// Sends the process's log lines, such as an outage's start and end, to `callback`. For NULL they go to
// standard error, as they do at first. A call that is logging may still use the one before.
void sluicegate_log_redirect(sluicegate_log_callback callback, void *context);

// Holds the process's log lines for `sluicegate_log_next`, in a host that can't be called back.
// Returns where to read how many are waiting, which stays valid.
const uint32_t *sluicegate_log_hold(void);

// Takes the oldest held line, or gives NULL if there is none.
struct sluicegate_text *sluicegate_log_next(void);

// Gives the metrics of all of this user's processes on this machine, in Prometheus's text format. It never waits for the
// network.
sluicegate_status sluicegate_metrics(struct sluicegate_text **text,
                                     struct sluicegate_text **error);

// Gives this process's own counts, for OpenTelemetry's observable instruments: `[{"name", "help", "type", "samples":
// [{"labels", "value"}]}]`. Every instrument is there from the start. A type is "counter" or "gauge".
sluicegate_status sluicegate_process_metrics(struct sluicegate_text **json,
                                             struct sluicegate_text **error);

// Takes `cost` from every rule if it fits them all, else from none.
sluicegate_status sluicegate_limiter_consume(const struct sluicegate_limiter *limiter,
                                             const char *key,
                                             size_t key_length,
                                             int64_t cost,
                                             struct sluicegate_decision *decision,
                                             struct sluicegate_text **error);

// Says whether a consume would be allowed, and changes nothing.
sluicegate_status sluicegate_limiter_peek(const struct sluicegate_limiter *limiter,
                                          const char *key,
                                          size_t key_length,
                                          int64_t cost,
                                          struct sluicegate_decision *decision,
                                          struct sluicegate_text **error);

// Consumes, except that a bucket admits the call if its delay is at most `max_wait`. Starts no block.
sluicegate_status sluicegate_limiter_reserve(const struct sluicegate_limiter *limiter,
                                             const char *key,
                                             size_t key_length,
                                             int64_t cost,
                                             int64_t max_wait,
                                             struct sluicegate_decision *decision,
                                             struct sluicegate_text **error);

// Sleeps until the call may go ahead, or refuses as soon as it is clear that `timeout` is not enough.
sluicegate_status sluicegate_limiter_wait(const struct sluicegate_limiter *limiter,
                                          const char *key,
                                          size_t key_length,
                                          int64_t cost,
                                          int64_t timeout,
                                          struct sluicegate_decision *decision,
                                          struct sluicegate_text **error);

// Takes `cost` whether or not it fits, for work that is already done.
sluicegate_status sluicegate_limiter_charge(const struct sluicegate_limiter *limiter,
                                            const char *key,
                                            size_t key_length,
                                            int64_t cost,
                                            struct sluicegate_decision *decision,
                                            struct sluicegate_text **error);

// Gives back cost that was taken at `*at`, a decision's. For NULL it comes off the newest usage.
sluicegate_status sluicegate_limiter_refund(const struct sluicegate_limiter *limiter,
                                            const char *key,
                                            size_t key_length,
                                            int64_t cost,
                                            const int64_t *at,
                                            struct sluicegate_text **error);

// Refuses the key for `duration` from now. 0 lifts a block.
sluicegate_status sluicegate_limiter_block(const struct sluicegate_limiter *limiter,
                                           const char *key,
                                           size_t key_length,
                                           int64_t duration,
                                           struct sluicegate_text **error);

// Forgets the key's usage and its block.
sluicegate_status sluicegate_limiter_reset(const struct sluicegate_limiter *limiter,
                                           const char *key,
                                           size_t key_length,
                                           struct sluicegate_text **error);

// Gives `[{"rule", "limit", "used", "remaining", "reset_after"}]`, an object for each rule.
sluicegate_status sluicegate_limiter_usage(const struct sluicegate_limiter *limiter,
                                           const char *key,
                                           size_t key_length,
                                           struct sluicegate_text **json,
                                           struct sluicegate_text **error);

// Refuses options that would fail every request. Call it when the client is set up.
sluicegate_status sluicegate_outbound_check(const struct sluicegate_outbound_options *options,
                                            struct sluicegate_text **error);

// Begins a request to `host`, which is the key of each part that has none. `options` may be NULL.
//
// Step the waiter to its end before each time that you send the request. Free it when the last response's body has ended,
// which frees its slots.
sluicegate_status sluicegate_outbound_begin(const struct sluicegate_outbound_options *options,
                                            const char *host,
                                            size_t host_length,
                                            const struct sluicegate_part *parts,
                                            size_t count,
                                            struct sluicegate_waiter **waiter,
                                            struct sluicegate_text **error);

// Heeds a response. `headers` has a line of "Name: value" for each. If `can_resend` is 1, `*must_resend` may be set to 1:
// then drop the response, and wait and send again.
sluicegate_status sluicegate_outbound_respond(const struct sluicegate_waiter *waiter,
                                              uint32_t status,
                                              const char *headers,
                                              size_t headers_length,
                                              uint32_t can_resend,
                                              uint32_t *must_resend,
                                              struct sluicegate_text **error);

// Counts the request as what it turned out to cost. There is a cost for each part, and -1 leaves the estimate.
sluicegate_status sluicegate_outbound_settle(const struct sluicegate_waiter *waiter,
                                             const int64_t *costs,
                                             size_t count,
                                             struct sluicegate_text **error);

// Sets an override, in place of any for the same keys. `limiter` is a limiter or an in-flight limiter.
sluicegate_status sluicegate_override_set(const void *limiter,
                                          const struct sluicegate_override *setting,
                                          struct sluicegate_text **error);

// Removes the override of exactly that kind and pattern. `*found` is 1 if there was one, else 0; `found` may be NULL.
sluicegate_status sluicegate_override_remove(const void *limiter,
                                             const struct sluicegate_override *setting,
                                             uint32_t *found,
                                             struct sluicegate_text **error);

// Gives `[{"kind", "pattern", "limit", "note", "set_at", "expires_at"}]`, an object for each override of a limiter or an
// in-flight limiter. `expires_at` may be null.
sluicegate_status sluicegate_override_list(const void *limiter,
                                           struct sluicegate_text **json,
                                           struct sluicegate_text **error);

// Takes the place of the sleep that a step of a waiter, an acquirer or a pass has asked for. It returns as soon as another
// step is due, and otherwise after `at_most`. So a waiter that is behind others isn't woken until its turn.
sluicegate_status sluicegate_wait_pause(const void *wait,
                                        int64_t at_most,
                                        struct sluicegate_text **error);

// Ends the pause of a waiter, an acquirer or a pass, or else its next one. Any thread may call it.
void sluicegate_wait_wake(const void *wait);

// Reads a JSON text that the library gave, without parsing it. Values are numbered depth first, and 0 is the whole.
sluicegate_status sluicegate_text_field(const struct sluicegate_text *json,
                                        size_t index,
                                        struct sluicegate_field *field,
                                        struct sluicegate_text **error);

// `sluicegate_in_flight_limiter_acquire` for a request, whose `id` is 1 to 256 bytes that no other request in
// this process has. The library keeps the lease, so you needn't free it. If the request holds one for this
// limiter's name and this key already, it gets that one again.
sluicegate_status sluicegate_in_flight_limiter_acquire_for(const struct sluicegate_in_flight_limiter *limiter,
                                                           const char *id,
                                                           size_t id_length,
                                                           const char *key,
                                                           size_t key_length,
                                                           int64_t timeout,
                                                           struct sluicegate_grant *grant,
                                                           struct sluicegate_text **error);

// Releases the leases that a request holds under this limiter's name, if it holds any. `count` is as in
// `sluicegate_lease_release`, for the last of them.
sluicegate_status sluicegate_in_flight_limiter_release_for(const struct sluicegate_in_flight_limiter *limiter,
                                                           const char *id,
                                                           size_t id_length,
                                                           int64_t *count,
                                                           struct sluicegate_text **error);

// Starts a call, and never waits for the network. Its arguments are copied, and its handles may be freed
// while it is in flight.
//
// For `SLUICEGATE_PENDING`, `callback` is called exactly once, on any thread, with no lock held, and perhaps
// before this returns; `*reply` is left alone. Any other status is the answer, with `*reply` or `*error`,
// and there is no callback.
sluicegate_status sluicegate_call_start(const struct sluicegate_call *call,
                                        sluicegate_call_callback callback,
                                        void *context,
                                        struct sluicegate_reply *reply,
                                        struct sluicegate_text **error);

// Opens the store at `url`; for NULL, the one that SLUICEGATE_STORE names, or else `shared://`.
sluicegate_status sluicegate_store_open(const char *url,
                                        struct sluicegate_store **store,
                                        struct sluicegate_text **error);

// Opens the default store, in a host that has its own copy of the environment: `variable` is the
// value of SLUICEGATE_STORE there, or NULL.
sluicegate_status sluicegate_store_open_default(const char *variable,
                                                struct sluicegate_store **store,
                                                struct sluicegate_text **error);

// Checks a URL as `sluicegate_store_open` would, but opens and makes nothing. `*is_remote`, unless that is
// NULL, is then as `sluicegate_store_is_remote` would give.
sluicegate_status sluicegate_store_check(const char *url,
                                         uint32_t *is_remote,
                                         struct sluicegate_text **error);

// Frees a store's handle. Its limiters go on working.
void sluicegate_store_free(struct sluicegate_store *store);

// Gives the store's URL, without its options or password.
sluicegate_status sluicegate_store_url(const struct sluicegate_store *store,
                                       struct sluicegate_text **url,
                                       struct sluicegate_text **error);

// Gives 1 if the store's calls wait for the network. For 0, no call on it is ever pending, and the sync
// functions are the quickest.
sluicegate_status sluicegate_store_is_remote(const struct sluicegate_store *store,
                                             uint32_t *is_remote,
                                             struct sluicegate_text **error);

// Checks that the store answers.
sluicegate_status sluicegate_store_ping(const struct sluicegate_store *store, struct sluicegate_text **error);

// Gives `{"degraded", "records", "bytes_used", "size"}`. The last three may be null.
sluicegate_status sluicegate_store_stats(const struct sluicegate_store *store,
                                         struct sluicegate_text **json,
                                         struct sluicegate_text **error);

// Gives what the store holds for a limiter's name and a key: `null`, or `{"blocked_until",
// "sections": [{"algorithm", "aligned", "stepped", "period", "used", "limit", "expires_at"}], "last_block", "overridden_by"}`.
// `overridden_by` is as in `sluicegate_override_list`. It, `blocked_until` and `algorithm` may be null.
sluicegate_status sluicegate_store_inspect(const struct sluicegate_store *store,
                                           const char *name,
                                           const char *key,
                                           size_t key_length,
                                           struct sluicegate_text **json,
                                           struct sluicegate_text **error);

// `sluicegate_store_inspect`, except that under `on_error=local` a store that fails gives the record that its decisions
// are then made on. It is for an adapter that must read a count before it decides.
sluicegate_status sluicegate_store_inspect_or_recall(const struct sluicegate_store *store,
                                                     const char *name,
                                                     const char *key,
                                                     size_t key_length,
                                                     struct sluicegate_text **json,
                                                     struct sluicegate_text **error);

// Moves a `clock=manual` store's time forward.
sluicegate_status sluicegate_store_advance(const struct sluicegate_store *store,
                                           int64_t duration,
                                           struct sluicegate_text **error);

// Sets a `clock=manual` store's time.
sluicegate_status sluicegate_store_set_time(const struct sluicegate_store *store,
                                            int64_t time,
                                            struct sluicegate_text **error);

// The bytes, with a NUL after them, valid until the text is freed. Empty for a freed or NULL text.
const char *sluicegate_text_data(const struct sluicegate_text *text);

// The number of bytes. Only a key can have a NUL among them.
size_t sluicegate_text_length(const struct sluicegate_text *text);

// Frees a text.
void sluicegate_text_free(struct sluicegate_text *text);

// Copies the items and starts the time-out. Nothing is taken before the first step.
sluicegate_status sluicegate_waiter_new(const struct sluicegate_item *items,
                                        size_t count,
                                        int64_t timeout,
                                        struct sluicegate_waiter **waiter,
                                        struct sluicegate_text **error);

// `sluicegate_waiter_new`, whose priority is 0. Within a process, a higher one goes first.
sluicegate_status sluicegate_waiter_new_with_priority(const struct sluicegate_item *items,
                                                      size_t count,
                                                      int64_t timeout,
                                                      int64_t priority,
                                                      struct sluicegate_waiter **waiter,
                                                      struct sluicegate_text **error);

// Does all that can be done without sleeping. If `*sleep` is then 0, the wait is over and
// `*decision` is set. Otherwise sleep that long or pause, and step again; waking early does no harm.
sluicegate_status sluicegate_waiter_step(const struct sluicegate_waiter *waiter,
                                         int64_t *sleep,
                                         struct sluicegate_decision *decision,
                                         struct sluicegate_text **error);

// Frees a waiter. If its wait isn't over, that cancels it and refunds what it has taken: in the
// background, if its last step was a `SLUICEGATE_CALL_WAITER_STEP`.
void sluicegate_waiter_free(struct sluicegate_waiter *waiter);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SLUICEGATE_H */
