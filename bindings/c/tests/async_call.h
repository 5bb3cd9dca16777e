// Making async calls, and waiting for their answers.

#ifndef ASYNC_CALL_H
#define ASYNC_CALL_H

#include <semaphore.h>
#include <sluicegate.h>
#include <stdbool.h>

#define CALL(verb, ...)                                                                                      \
    ((sluicegate_call){.size = sizeof(sluicegate_call), .operation = SLUICEGATE_CALL_##verb, __VA_ARGS__})
#define ON(limiter, text) .handle = (limiter), .key = (text), .key_length = strlen(text)

struct async_call {
    bool was_pending;
    sem_t answers;
    sluicegate_status status;
    sluicegate_decision decision;
    sluicegate_grant grant;
    sluicegate_admission admission;
    sluicegate_text *text, *error;
    int64_t sleep, number;
};

void start_call(struct async_call *async, sluicegate_call call);
bool has_answer(struct async_call *async);

// Waits for the answer. A failure's message goes to `error`.
sluicegate_status finish_call(struct async_call *async);

// Starts a call, and waits for the answer.
sluicegate_status run_call(struct async_call *async, sluicegate_call call);

#endif
