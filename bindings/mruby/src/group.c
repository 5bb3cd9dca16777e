// Calls over several items, each [limiter, key, cost].

#include "gem.h"

size_t sg_items(mrb_state *mrb, mrb_value list, sluicegate_item items[SG_MAX_ITEMS]) {
    for (mrb_int i = 0; i < RARRAY_LEN(list) && i < SG_MAX_ITEMS; i++) {
        mrb_value item = mrb_ensure_array_type(mrb, mrb_ary_ref(mrb, list, i));
        struct sg_bytes key = sg_bytes(mrb, "the key", mrb_ary_ref(mrb, item, 1));
        items[i] = (sluicegate_item){
            .size = sizeof *items,
            .limiter = mrb_data_get_ptr(mrb, mrb_ary_ref(mrb, item, 0), &sg_limiter),
            .key = key.data,
            .key_length = key.length,
            .cost = sg_whole(mrb, "the cost", mrb_ary_ref(mrb, item, 2)),
        };
    }
    return (size_t)RARRAY_LEN(list);
}

static mrb_value items_consume(mrb_state *mrb, mrb_value self) {
    mrb_value list;
    mrb_get_args(mrb, "A", &list);
    sluicegate_item items[SG_MAX_ITEMS] = {{0}};
    sluicegate_decision decision = SG_NEW_DECISION;
    SG_TRY(mrb, sluicegate_items_consume(items, sg_items(mrb, list, items), &decision, &error));
    return sg_decision(mrb, &decision);
}

static mrb_value items_wait(mrb_state *mrb, mrb_value self) {
    mrb_value list, timeout;
    mrb_get_args(mrb, "Ao", &list, &timeout);
    sluicegate_item items[SG_MAX_ITEMS] = {{0}};
    sluicegate_decision decision = SG_NEW_DECISION;
    SG_TRY(mrb, sluicegate_items_wait(items, sg_items(mrb, list, items),
                                      sg_timeout(mrb, "the timeout", timeout), &decision, &error));
    return sg_decision(mrb, &decision);
}

void sg_define_group(mrb_state *mrb, struct RClass *native) {
    SG_DEFINE(mrb, native, items_consume, 1);
    SG_DEFINE(mrb, native, items_wait, 2);
}
