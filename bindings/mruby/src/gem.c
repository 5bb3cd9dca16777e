// What mruby calls for each interpreter. No store is opened here: a web server is still root at this point.

#include "gem.h"

void mrb_mruby_sluicegate_gem_init(mrb_state *mrb) {
    struct RClass *native = mrb_define_module_under(mrb, mrb_define_module(mrb, "Sluicegate"), "Native");
    sg_define_attempt(mrb, native);
    sg_define_decision(mrb, native);
    sg_define_group(mrb, native);
    sg_define_in_flight(mrb, native);
    sg_define_limiter(mrb, native);
    sg_define_metrics(mrb, native);
    sg_define_override(mrb, native);
    sg_define_store(mrb, native);
}

void mrb_mruby_sluicegate_gem_final(mrb_state *mrb) {
    (void)mrb;
}
