// Attempts. Each is a pass, which counts as failed if it is collected before it has ended.

#include "gem.h"

SG_HANDLE_TYPE(pass);

// Gives the decision's fields and bytes, and the pass.
static mrb_value items_attempt(mrb_state *mrb, mrb_value self) {
    mrb_value list;
    mrb_get_args(mrb, "A", &list);
    sluicegate_item items[SG_MAX_ITEMS] = {{0}};
    size_t count = sg_items(mrb, list, items);
    struct RData *owner = sg_owner(mrb, &sg_pass);
    sluicegate_decision decision = SG_NEW_DECISION;
    sluicegate_pass *pass = NULL;
    SG_TRY(mrb, sluicegate_items_attempt(items, count, &decision, &pass, &error));
    mrb_value handle = sg_own(owner, pass), answer = sg_decision(mrb, &decision);
    mrb_ary_push(mrb, answer, handle);
    return answer;
}

static mrb_value attempt_end(mrb_state *mrb, mrb_value self) {
    mrb_value handle;
    mrb_bool has_succeeded;
    mrb_get_args(mrb, "ob", &handle, &has_succeeded);
    sluicegate_pass *pass = mrb_data_get_ptr(mrb, handle, &sg_pass);
    DATA_PTR(handle) = NULL;
    // Ending an attempt is never an error. The library logs a store's failure.
    sluicegate_pass_settle(pass, has_succeeded ? SLUICEGATE_SUCCEEDED : SLUICEGATE_FAILED, NULL);
    sluicegate_pass_free(pass);
    return mrb_nil_value();
}

void sg_define_attempt(mrb_state *mrb, struct RClass *native) {
    SG_DEFINE(mrb, native, items_attempt, 1);
    SG_DEFINE(mrb, native, attempt_end, 2);
}
