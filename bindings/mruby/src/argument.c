// Ruby values as the C ABI's arguments. The library checks their ranges.

#include "gem.h"

#include <math.h>
#include <string.h>

// The largest power of ten that an int64_t holds.
#define LARGEST 1e18

static mrb_bool is_integer(mrb_value value) {
    // mrb_fixnum_p is false for the integers that mruby 3 keeps on the heap.
    return mrb_type(value) == MRB_TT_FIXNUM;
}

struct sg_bytes sg_bytes(mrb_state *mrb, const char *what, mrb_value value) {
    if (!mrb_string_p(value) && !mrb_symbol_p(value) && !is_integer(value))
        sg_refuse(mrb, what, "a String, a Symbol or an Integer", mrb_inspect(mrb, value));
    mrb_value text = mrb_obj_as_string(mrb, value);
    return (struct sg_bytes){RSTRING_PTR(text), (size_t)RSTRING_LEN(text)};
}

// A setting may be a URL with a password, so the errors don't quote it.
const char *sg_setting(mrb_state *mrb, const char *what, mrb_value value) {
    if (!mrb_string_p(value) && !mrb_symbol_p(value))
        sg_refuse(mrb, what, "a String", mrb_obj_value(mrb_obj_class(mrb, value)));
    struct sg_bytes text = sg_bytes(mrb, what, value);
    if (memchr(text.data, '\0', text.length))
        sg_refuse(mrb, what, "text", mrb_str_new_cstr(mrb, "bytes with a NUL among them"));
    // A substring shares its parent's bytes, and has no NUL of its own.
    return mrb_str_to_cstr(mrb, mrb_obj_as_string(mrb, value));
}

const char *sg_optional_setting(mrb_state *mrb, const char *what, mrb_value value) {
    return mrb_nil_p(value) ? NULL : sg_setting(mrb, what, value);
}

int64_t sg_whole(mrb_state *mrb, const char *what, mrb_value value) {
    if (is_integer(value))
        return mrb_int(mrb, value);
    // With 32-bit integers, a Float is the only way to write a time or a large cost.
    double number = mrb_float_p(value) ? mrb_float(value) : NAN;
    if (!(fabs(number) <= LARGEST && number == floor(number)))
        sg_refuse(mrb, what, "a whole number in range", mrb_inspect(mrb, value));
    return (int64_t)number;
}

int64_t sg_duration(mrb_state *mrb, const char *what, mrb_value seconds) {
    double micros = 1e6 * (is_integer(seconds)    ? (double)mrb_int(mrb, seconds)
                           : mrb_float_p(seconds) ? mrb_float(seconds)
                                                  : NAN);
    if (!(micros >= 0 && micros <= LARGEST))
        sg_refuse(mrb, what, "a finite number of seconds, 0 or more", mrb_inspect(mrb, seconds));
    return llround(micros);
}

int64_t sg_timeout(mrb_state *mrb, const char *what, mrb_value seconds) {
    if (mrb_nil_p(seconds) || (mrb_float_p(seconds) && mrb_float(seconds) == INFINITY))
        return SLUICEGATE_MAX_WAIT;
    return sg_duration(mrb, what, seconds);
}
