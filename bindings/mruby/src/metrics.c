// The machine's metrics.

#include "gem.h"

static mrb_value metrics(mrb_state *mrb, mrb_value self) {
    struct RData *owner = sg_owner(mrb, &sg_text);
    sluicegate_text *text = NULL;
    SG_TRY(mrb, sluicegate_metrics(&text, &error));
    return sg_string(mrb, owner, text);
}

void sg_define_metrics(mrb_state *mrb, struct RClass *native) {
    SG_DEFINE(mrb, native, metrics, 0);
}
