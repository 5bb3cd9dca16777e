#include "flight.h"

#include "check.h"

static void note(void *context, sluicegate_status status, const sluicegate_reply *reply,
                 sluicegate_text *message) {
    struct flight *flight = context;
    flight->status = status;
    flight->decision = *reply->decision;
    flight->grant = *reply->grant;
    flight->admission = *reply->admission;
    if (flight->admission.has_decision)
        flight->decision = *reply->admission->decision;
    flight->admission.decision = &flight->decision;
    flight->number = reply->number;
    flight->text = reply->text;
    flight->sleep = reply->sleep;
    flight->error = message;
    sem_post(&flight->answers);
}

void take_off(struct flight *flight, sluicegate_call call) {
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_grant grant = NEW_GRANT;
    sluicegate_admission admission = NEW_ADMISSION(&decision);
    sluicegate_reply reply = {
        .size = sizeof reply, .decision = &decision, .grant = &grant, .admission = &admission};
    sluicegate_text *message = NULL;
    sem_init(&flight->answers, 0, 0);
    sluicegate_status status = sluicegate_call_start(&call, note, flight, &reply, &message);
    flight->was_pending = status == SLUICEGATE_PENDING;
    if (!flight->was_pending)
        note(flight, status, &reply, message);
}

bool has_answer(struct flight *flight) {
    int answers = 0;
    sem_getvalue(&flight->answers, &answers);
    return answers > 0;
}

sluicegate_status land(struct flight *flight) {
    CHECK(sem_wait(&flight->answers) == 0 && !has_answer(flight));
    sem_destroy(&flight->answers);
    error = flight->error;
    return flight->status;
}

sluicegate_status fly(struct flight *flight, sluicegate_call call) {
    take_off(flight, call);
    return land(flight);
}
