#include "async_call.h"

#include "check.h"

static void note(void *context, sluicegate_status status, const sluicegate_reply *reply,
                 sluicegate_text *message) {
    struct async_call *async = context;
    async->status = status;
    async->decision = *reply->decision;
    async->grant = *reply->grant;
    async->admission = *reply->admission;
    if (async->admission.has_decision)
        async->decision = *reply->admission->decision;
    async->admission.decision = &async->decision;
    async->number = reply->number;
    async->text = reply->text;
    async->sleep = reply->sleep;
    async->error = message;
    sem_post(&async->answers);
}

void start_call(struct async_call *async, sluicegate_call call) {
    sluicegate_decision decision = NEW_DECISION;
    sluicegate_grant grant = NEW_GRANT;
    sluicegate_admission admission = NEW_ADMISSION(&decision);
    sluicegate_reply reply = {
        .size = sizeof reply, .decision = &decision, .grant = &grant, .admission = &admission};
    sluicegate_text *message = NULL;
    sem_init(&async->answers, 0, 0);
    sluicegate_status status = sluicegate_call_start(&call, note, async, &reply, &message);
    async->was_pending = status == SLUICEGATE_PENDING;
    if (!async->was_pending)
        note(async, status, &reply, message);
}

bool has_answer(struct async_call *async) {
    int answers = 0;
    sem_getvalue(&async->answers, &answers);
    return answers > 0;
}

sluicegate_status finish_call(struct async_call *async) {
    CHECK(sem_wait(&async->answers) == 0 && !has_answer(async));
    sem_destroy(&async->answers);
    error = async->error;
    return async->status;
}

sluicegate_status run_call(struct async_call *async, sluicegate_call call) {
    start_call(async, call);
    return finish_call(async);
}
