// Made from include/sluicegate.h: run `make declarations-php` after changing that.
enum {
  SLUICEGATE_ABI_VERSION = 2,
  SLUICEGATE_UNSERVED = 0,
  SLUICEGATE_SUCCEEDED = 1,
  SLUICEGATE_FAILED = 2,
  SLUICEGATE_MAX_WAIT = 31622400000000,
  SLUICEGATE_MAX_KEY = 65536,
  SLUICEGATE_CALL_CONSUME = 1,
  SLUICEGATE_CALL_PEEK = 2,
  SLUICEGATE_CALL_RESERVE = 3,
  SLUICEGATE_CALL_CHARGE = 4,
  SLUICEGATE_CALL_CONSUME_ALL = 5,
  SLUICEGATE_CALL_REFUND = 6,
  SLUICEGATE_CALL_BLOCK = 7,
  SLUICEGATE_CALL_RESET = 8,
  SLUICEGATE_CALL_USAGE = 9,
  SLUICEGATE_CALL_INSPECT = 10,
  SLUICEGATE_CALL_PING = 11,
  SLUICEGATE_CALL_NEXT_KEY = 12,
  SLUICEGATE_CALL_WAITER_STEP = 13,
  SLUICEGATE_CALL_WAITER_CANCEL = 14,
  SLUICEGATE_CALL_ACQUIRE = 15,
  SLUICEGATE_CALL_ACQUIRER_STEP = 16,
  SLUICEGATE_CALL_RENEW = 17,
  SLUICEGATE_CALL_RELEASE = 18,
  SLUICEGATE_CALL_ADMIT = 19,
  SLUICEGATE_CALL_SETTLE = 20,
  SLUICEGATE_CALL_PAUSE = 21,
  SLUICEGATE_CALL_PASS_STEP = 22,
  SLUICEGATE_CALL_RESPOND = 23,
  SLUICEGATE_CALL_SETTLE_COSTS = 24,
  SLUICEGATE_CALL_ATTEMPT = 25,
  SLUICEGATE_CALL_SET_OVERRIDE = 26,
  SLUICEGATE_CALL_REMOVE_OVERRIDE = 27,
  SLUICEGATE_CALL_OVERRIDES = 28,
  SLUICEGATE_REASON_OK = 0,
  SLUICEGATE_REASON_LIMITED = 1,
  SLUICEGATE_REASON_BLOCKED = 2,
  SLUICEGATE_REASON_TOO_LARGE = 3,
  SLUICEGATE_REASON_STORE_ERROR = 4,
  SLUICEGATE_FIELD_NULL = 0,
  SLUICEGATE_FIELD_FLAG = 1,
  SLUICEGATE_FIELD_NUMBER = 2,
  SLUICEGATE_FIELD_DURATION = 3,
  SLUICEGATE_FIELD_TEXT = 4,
  SLUICEGATE_FIELD_LIST = 5,
  SLUICEGATE_FIELD_OBJECT = 6,
  SLUICEGATE_OK = 0,
  SLUICEGATE_CONFIG_ERROR = 1,
  SLUICEGATE_STORE_ERROR = 2,
  SLUICEGATE_HANDLE_ERROR = 3,
  SLUICEGATE_INTERNAL_ERROR = 4,
  SLUICEGATE_PENDING = 5,
};
typedef int32_t sluicegate_status;
typedef struct sluicegate_grant {
  uint32_t size;
  uint32_t allowed;
  uint32_t reason;
  uint32_t degraded;
  int64_t limit;
  int64_t remaining;
  int64_t count;
  intptr_t lease;
} sluicegate_grant;
typedef struct sluicegate_decision {
  uint32_t size;
  uint32_t allowed;
  uint32_t reason;
  uint32_t degraded;
  uint32_t rule;
  uint32_t index;
  int64_t limit;
  int64_t remaining;
  int64_t retry_after;
  int64_t reset_after;
  int64_t delay;
  int64_t cost;
  int64_t at;
  int64_t more_after;
  int64_t policy;
} sluicegate_decision;
typedef struct sluicegate_admission {
  uint32_t size;
  uint32_t status;
  uint32_t reason;
  uint32_t has_decision;
  sluicegate_decision *decision;
  int64_t delay;
  intptr_t headers;
  intptr_t body;
  intptr_t pass;
  intptr_t applied;
  intptr_t shadows;
} sluicegate_admission;
typedef struct sluicegate_item {
  uint32_t size;
  intptr_t limiter;
  const char *key;
  size_t key_length;
  int64_t cost;
} sluicegate_item;
typedef struct sluicegate_gate_options {
  uint32_t size;
  const char *trusted_proxies;
  const char *count;
  const char *headers;
  const char *message;
} sluicegate_gate_options;
typedef struct sluicegate_part {
  uint32_t size;
  uint32_t per_route;
  const void *limiter;
  const char *key;
  size_t key_length;
  int64_t cost;
} sluicegate_part;
typedef struct sluicegate_request {
  uint32_t size;
  const char *peer;
  size_t peer_length;
  const char *forwarded_for;
  size_t forwarded_for_length;
  const char *route;
  size_t route_length;
  const sluicegate_part *parts;
  size_t count;
  const char *forwarded;
  size_t forwarded_length;
  const char *client;
  size_t client_length;
  const char *applied;
  size_t applied_length;
} sluicegate_request;
typedef struct sluicegate_in_flight_options {
  uint32_t size;
  uint32_t shadow;
  const char *on_error;
  const int64_t *lease;
  const int64_t *max_hold;
} sluicegate_in_flight_options;
typedef struct sluicegate_limiter_options {
  uint32_t size;
  uint32_t shadow;
  const char *on_error;
  const char *label;
  const char *override_key;
  size_t override_key_length;
  uint32_t ignores_overrides;
  const char *alias;
} sluicegate_limiter_options;
typedef void (*sluicegate_log_callback)(void *context, const char *line);
typedef struct sluicegate_outbound_options {
  uint32_t size;
  const int64_t *retries;
  const int64_t *max_pause;
  const int64_t *timeout;
  const int64_t *margin;
  int64_t priority;
} sluicegate_outbound_options;
typedef struct sluicegate_override {
  uint32_t size;
  const char *kind;
  const char *pattern;
  size_t pattern_length;
  const char *limit;
  const int64_t *duration;
  const char *note;
} sluicegate_override;
typedef struct sluicegate_field {
  uint32_t size;
  uint32_t kind;
  const char *name;
  size_t name_length;
  int64_t number;
  const char *text;
} sluicegate_field;
typedef struct sluicegate_call {
  uint32_t size;
  uint32_t operation;
  const void *handle;
  const char *key;
  size_t key_length;
  int64_t cost;
  int64_t duration;
  const int64_t *at;
  const char *name;
  const sluicegate_item *items;
  size_t count;
  const sluicegate_request *request;
  uint32_t status;
  const char *headers;
  size_t headers_length;
  const int64_t *costs;
  uint32_t can_resend;
  const sluicegate_override *setting;
} sluicegate_call;
typedef struct sluicegate_reply {
  uint32_t size;
  sluicegate_decision *decision;
  intptr_t text;
  int64_t sleep;
  sluicegate_grant *grant;
  int64_t number;
  sluicegate_admission *admission;
} sluicegate_reply;
typedef void (*sluicegate_call_callback)(void *context, sluicegate_status status, const sluicegate_reply *reply, intptr_t error);
uint32_t sluicegate_abi_version(void);
const char *sluicegate_version(void);
sluicegate_status sluicegate_acquirer_new(intptr_t, const char *, size_t, int64_t, intptr_t *, intptr_t *);
sluicegate_status sluicegate_acquirer_new_with_priority(intptr_t, const char *, size_t, int64_t, int64_t, intptr_t *, intptr_t *);
sluicegate_status sluicegate_acquirer_step(intptr_t, int64_t *, sluicegate_grant *, intptr_t *);
void sluicegate_acquirer_free(intptr_t);
sluicegate_status sluicegate_pass_step(intptr_t, int64_t *, sluicegate_admission *, intptr_t *);
sluicegate_status sluicegate_pass_settle(intptr_t, uint32_t, intptr_t *);
sluicegate_status sluicegate_pass_release(intptr_t, intptr_t *);
void sluicegate_pass_free(intptr_t);
sluicegate_status sluicegate_items_attempt(const sluicegate_item *, size_t, sluicegate_decision *, intptr_t *, intptr_t *);
const char *sluicegate_reason_name(uint32_t);
sluicegate_status sluicegate_duration_parse(const char *, int64_t *, intptr_t *);
sluicegate_status sluicegate_gate_new(const sluicegate_gate_options *, intptr_t *, intptr_t *);
sluicegate_status sluicegate_parts_check(const sluicegate_part *, size_t, intptr_t *);
void sluicegate_gate_free(intptr_t);
sluicegate_status sluicegate_gate_admit(intptr_t, const sluicegate_request *, sluicegate_admission *, intptr_t *);
sluicegate_status sluicegate_items_consume(const sluicegate_item *, size_t, sluicegate_decision *, intptr_t *);
sluicegate_status sluicegate_items_wait(const sluicegate_item *, size_t, int64_t, sluicegate_decision *, intptr_t *);
sluicegate_status sluicegate_items_delay(const sluicegate_item *, size_t, sluicegate_decision *, intptr_t *);
sluicegate_status sluicegate_decision_headers(const sluicegate_decision *, intptr_t, const char *, intptr_t *, intptr_t *);
sluicegate_status sluicegate_decision_write_headers(const sluicegate_decision *, intptr_t, const char *, char *, size_t, size_t *, intptr_t *);
sluicegate_status sluicegate_client_key(const char *, size_t, const char *, size_t, const char *, intptr_t *, intptr_t *);
sluicegate_status sluicegate_request_is_preflight(const char *, size_t, uint32_t *, intptr_t *);
sluicegate_status sluicegate_in_flight_limiter_new(const char *, int64_t, intptr_t, const sluicegate_in_flight_options *, intptr_t *, intptr_t *);
void sluicegate_in_flight_limiter_free(intptr_t);
sluicegate_status sluicegate_in_flight_limiter_acquire(intptr_t, const char *, size_t, int64_t, sluicegate_grant *, intptr_t *);
sluicegate_status sluicegate_limiter_keys(intptr_t, uint32_t, intptr_t *, intptr_t *);
sluicegate_status sluicegate_keys_next(intptr_t, intptr_t *, intptr_t *);
void sluicegate_keys_free(intptr_t);
sluicegate_status sluicegate_lease_renew(intptr_t, uint32_t *, intptr_t *);
sluicegate_status sluicegate_lease_release(intptr_t, int64_t *, intptr_t *);
void sluicegate_lease_free(intptr_t);
sluicegate_status sluicegate_limiter_new(const char *, const char *, intptr_t, const sluicegate_limiter_options *, intptr_t *, intptr_t *);
void sluicegate_limiter_free(intptr_t);
sluicegate_status sluicegate_limiter_rules(intptr_t, intptr_t *, intptr_t *);
void sluicegate_log_redirect(sluicegate_log_callback, void *);
const uint32_t *sluicegate_log_hold(void);
intptr_t sluicegate_log_next(void);
sluicegate_status sluicegate_metrics(intptr_t *, intptr_t *);
sluicegate_status sluicegate_process_metrics(intptr_t *, intptr_t *);
sluicegate_status sluicegate_limiter_consume(intptr_t, const char *, size_t, int64_t, sluicegate_decision *, intptr_t *);
sluicegate_status sluicegate_limiter_peek(intptr_t, const char *, size_t, int64_t, sluicegate_decision *, intptr_t *);
sluicegate_status sluicegate_limiter_reserve(intptr_t, const char *, size_t, int64_t, int64_t, sluicegate_decision *, intptr_t *);
sluicegate_status sluicegate_limiter_wait(intptr_t, const char *, size_t, int64_t, int64_t, sluicegate_decision *, intptr_t *);
sluicegate_status sluicegate_limiter_charge(intptr_t, const char *, size_t, int64_t, sluicegate_decision *, intptr_t *);
sluicegate_status sluicegate_limiter_refund(intptr_t, const char *, size_t, int64_t, const int64_t *, intptr_t *);
sluicegate_status sluicegate_limiter_block(intptr_t, const char *, size_t, int64_t, intptr_t *);
sluicegate_status sluicegate_limiter_reset(intptr_t, const char *, size_t, intptr_t *);
sluicegate_status sluicegate_limiter_usage(intptr_t, const char *, size_t, intptr_t *, intptr_t *);
sluicegate_status sluicegate_outbound_check(const sluicegate_outbound_options *, intptr_t *);
sluicegate_status sluicegate_outbound_begin(const sluicegate_outbound_options *, const char *, size_t, const sluicegate_part *, size_t, intptr_t *, intptr_t *);
sluicegate_status sluicegate_outbound_respond(intptr_t, uint32_t, const char *, size_t, uint32_t, uint32_t *, intptr_t *);
sluicegate_status sluicegate_outbound_settle(intptr_t, const int64_t *, size_t, intptr_t *);
sluicegate_status sluicegate_override_set(const void *, const sluicegate_override *, intptr_t *);
sluicegate_status sluicegate_override_remove(const void *, const sluicegate_override *, uint32_t *, intptr_t *);
sluicegate_status sluicegate_override_list(const void *, intptr_t *, intptr_t *);
sluicegate_status sluicegate_wait_pause(const void *, int64_t, intptr_t *);
void sluicegate_wait_wake(const void *);
sluicegate_status sluicegate_text_field(intptr_t, size_t, sluicegate_field *, intptr_t *);
sluicegate_status sluicegate_in_flight_limiter_acquire_for(intptr_t, const char *, size_t, const char *, size_t, int64_t, sluicegate_grant *, intptr_t *);
sluicegate_status sluicegate_in_flight_limiter_release_for(intptr_t, const char *, size_t, int64_t *, intptr_t *);
sluicegate_status sluicegate_call_start(const sluicegate_call *, sluicegate_call_callback, void *, sluicegate_reply *, intptr_t *);
sluicegate_status sluicegate_store_open(const char *, intptr_t *, intptr_t *);
sluicegate_status sluicegate_store_open_default(const char *, intptr_t *, intptr_t *);
sluicegate_status sluicegate_store_check(const char *, uint32_t *, intptr_t *);
void sluicegate_store_free(intptr_t);
sluicegate_status sluicegate_store_url(intptr_t, intptr_t *, intptr_t *);
sluicegate_status sluicegate_store_is_remote(intptr_t, uint32_t *, intptr_t *);
sluicegate_status sluicegate_store_ping(intptr_t, intptr_t *);
sluicegate_status sluicegate_store_stats(intptr_t, intptr_t *, intptr_t *);
sluicegate_status sluicegate_store_inspect(intptr_t, const char *, const char *, size_t, intptr_t *, intptr_t *);
sluicegate_status sluicegate_store_inspect_or_recall(intptr_t, const char *, const char *, size_t, intptr_t *, intptr_t *);
sluicegate_status sluicegate_store_advance(intptr_t, int64_t, intptr_t *);
sluicegate_status sluicegate_store_set_time(intptr_t, int64_t, intptr_t *);
char *sluicegate_text_data(intptr_t);
size_t sluicegate_text_length(intptr_t);
void sluicegate_text_free(intptr_t);
sluicegate_status sluicegate_waiter_new(const sluicegate_item *, size_t, int64_t, intptr_t *, intptr_t *);
sluicegate_status sluicegate_waiter_new_with_priority(const sluicegate_item *, size_t, int64_t, int64_t, intptr_t *, intptr_t *);
sluicegate_status sluicegate_waiter_step(intptr_t, int64_t *, sluicegate_decision *, intptr_t *);
void sluicegate_waiter_free(intptr_t);
