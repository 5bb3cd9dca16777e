// What the C ABI gives, as Ruby values.

#include "gem.h"

// mruby's own FIXABLE narrows its argument before it compares.
#ifdef MRB_FIXNUM_MAX
#define FITS(number) ((number) >= MRB_FIXNUM_MIN && (number) <= MRB_FIXNUM_MAX)
#else
#define FITS(number) ((number) >= MRB_INT_MIN && (number) <= MRB_INT_MAX)
#endif

SG_HANDLE_TYPE(text);
SG_HANDLE_TYPE(store);
SG_HANDLE_TYPE(limiter);

struct RData *sg_owner(mrb_state *mrb, const mrb_data_type *type) {
    return mrb_data_object_alloc(mrb, mrb->object_class, NULL, type);
}

mrb_value sg_own(struct RData *owner, void *handle) {
    owner->data = handle;
    return mrb_obj_value(owner);
}

mrb_value sg_string(mrb_state *mrb, struct RData *owner, sluicegate_text *text) {
    if (!text)
        return mrb_nil_value();
    owner->data = text;
    mrb_value string = mrb_str_new(mrb, sluicegate_text_data(text), sluicegate_text_length(text));
    owner->data = NULL;
    sluicegate_text_free(text);
    return string;
}

mrb_value sg_number(mrb_state *mrb, int64_t number) {
    return FITS(number) ? mrb_fixnum_value((mrb_int)number) : mrb_float_value(mrb, (mrb_float)number);
}

mrb_value sg_seconds(mrb_state *mrb, int64_t duration) {
    return mrb_float_value(mrb, (mrb_float)duration / 1e6);
}

mrb_value sg_reason(mrb_state *mrb, uint32_t reason) {
    return mrb_symbol_value(mrb_intern_cstr(mrb, sluicegate_reason_name(reason)));
}

void sg_set(mrb_state *mrb, mrb_value fields, const char *name, mrb_value value) {
    mrb_hash_set(mrb, fields, mrb_symbol_value(mrb_intern_cstr(mrb, name)), value);
}
