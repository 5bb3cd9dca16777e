// The library's reports as Hashes and Arrays. Members' names become symbols.

#include "gem.h"

// Reads the field at `*index` and all that is in it, and moves `*index` past them.
static mrb_value read_value(mrb_state *mrb, const sluicegate_text *report, size_t *index, mrb_sym *name) {
    sluicegate_field field = {.size = sizeof field};
    SG_TRY(mrb, sluicegate_text_field(report, (*index)++, &field, &error));
    *name = field.name_length ? mrb_intern(mrb, field.name, field.name_length) : 0;
    switch (field.kind) {
    case SLUICEGATE_FIELD_FLAG:
        return mrb_bool_value(field.number != 0);
    case SLUICEGATE_FIELD_NUMBER:
        return sg_number(mrb, field.number);
    case SLUICEGATE_FIELD_DURATION:
        return sg_seconds(mrb, field.number);
    case SLUICEGATE_FIELD_TEXT:
        return mrb_str_new(mrb, field.text, (size_t)field.number);
    case SLUICEGATE_FIELD_LIST:
    case SLUICEGATE_FIELD_OBJECT:
        break;
    default:
        return mrb_nil_value();
    }
    mrb_value all = field.kind == SLUICEGATE_FIELD_LIST ? mrb_ary_new(mrb) : mrb_hash_new(mrb);
    for (int arena = mrb_gc_arena_save(mrb); field.number-- > 0; mrb_gc_arena_restore(mrb, arena)) {
        mrb_sym member;
        mrb_value value = read_value(mrb, report, index, &member);
        if (field.kind == SLUICEGATE_FIELD_LIST)
            mrb_ary_push(mrb, all, value);
        else
            mrb_hash_set(mrb, all, mrb_symbol_value(member), value);
    }
    return all;
}

mrb_value sg_report(mrb_state *mrb, struct RData *owner, sluicegate_text *report) {
    owner->data = report;
    mrb_value value = read_value(mrb, report, &(size_t){0}, &(mrb_sym){0});
    owner->data = NULL;
    sluicegate_text_free(report);
    return value;
}
