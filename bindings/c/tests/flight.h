// Making async calls, and waiting for their answers.

#ifndef FLIGHT_H
#define FLIGHT_H

#include <semaphore.h>
#include <sluicegate.h>
#include <stdbool.h>

#define CALL(verb, ...)                                                                                      \
    ((sluicegate_call){.size = sizeof(sluicegate_call), .operation = SLUICEGATE_CALL_##verb, __VA_ARGS__})
#define ON(limiter, text) .handle = (limiter), .key = (text), .key_length = strlen(text)

struct flight {
    bool was_pending;
    sem_t answers;
    sluicegate_status status;
    sluicegate_decision decision;
    sluicegate_grant grant;
    sluicegate_admission admission;
    sluicegate_text *text, *error;
    int64_t sleep, number;
};

void take_off(struct flight *flight, sluicegate_call call);
bool has_answer(struct flight *flight);

// Waits for the answer. A failure's message goes to `error`.
sluicegate_status land(struct flight *flight);

// Both.
sluicegate_status fly(struct flight *flight, sluicegate_call call);

#endif
