// Sluicegate::Native: the C ABI as mruby functions, on which mrblib builds the classes.
//
// Only what mruby 2.1 and 3.1 both have is used. Any call into mruby may raise, which is a longjmp, so
// whatever the library gives goes straight into an owner that was made beforehand.

#ifndef SLUICEGATE_GEM_H
#define SLUICEGATE_GEM_H

#include <mruby.h>
#include <mruby/array.h>
#include <mruby/data.h>
#include <mruby/hash.h>
#include <mruby/string.h>
#include <sluicegate.h>

#if defined(MRB_USE_FLOAT) || defined(MRB_USE_FLOAT32) || defined(MRB_WITHOUT_FLOAT) || defined(MRB_NO_FLOAT)
#error "Sluicegate's durations need an mruby whose floats are doubles"
#endif

// In mruby 2.1 it raises for every data object, which tests on 3.1 can't notice.
#pragma GCC poison mrb_check_type

// gem.c

void mrb_mruby_sluicegate_gem_init(mrb_state *mrb);
void mrb_mruby_sluicegate_gem_final(mrb_state *mrb);

// error.c

// Runs a call whose last argument is `&error`, and raises its failure.
#define SG_TRY(mrb, call)                                                                                    \
    do {                                                                                                     \
        sluicegate_text *error = NULL;                                                                       \
        sluicegate_status status = (call);                                                                   \
        if (status != SLUICEGATE_OK)                                                                         \
            sg_raise(mrb, status, error);                                                                    \
    } while (0)

mrb_noreturn void sg_raise(mrb_state *mrb, sluicegate_status status, sluicegate_text *error);

// Raises a ConfigError: "`what` must be `expected`, not `shown`".
mrb_noreturn void sg_refuse(mrb_state *mrb, const char *what, const char *expected, mrb_value shown);

// argument.c. A pointer lasts until the method returns.

struct sg_bytes {
    const char *data;
    size_t length;
};

struct sg_bytes sg_bytes(mrb_state *mrb, const char *what, mrb_value value);
const char *sg_setting(mrb_state *mrb, const char *what, mrb_value value);
const char *sg_optional_setting(mrb_state *mrb, const char *what, mrb_value value);
int64_t sg_whole(mrb_state *mrb, const char *what, mrb_value value);
int64_t sg_duration(mrb_state *mrb, const char *what, mrb_value seconds);

// A duration for which nil and infinity are the longest there is.
int64_t sg_timeout(mrb_state *mrb, const char *what, mrb_value seconds);

// result.c

// Declares the data type `sg_NAME`, whose objects free their handle when they are collected.
#define SG_HANDLE_TYPE(name)                                                                                 \
    static void free_##name(mrb_state *mrb, void *handle) {                                                  \
        (void)mrb;                                                                                           \
        sluicegate_##name##_free(handle);                                                                    \
    }                                                                                                        \
    const mrb_data_type sg_##name = {"sluicegate_" #name, free_##name}

extern const mrb_data_type sg_text, sg_store, sg_limiter, sg_in_flight_limiter;

// An owner with no handle yet, and the step that gives it one, which can't raise.
struct RData *sg_owner(mrb_state *mrb, const mrb_data_type *type);
mrb_value sg_own(struct RData *owner, void *handle);

// A text as a String, or nil for NULL. It is freed at once, or else with its owner.
mrb_value sg_string(mrb_state *mrb, struct RData *owner, sluicegate_text *text);

// An Integer, or a Float if this mruby's integers are too narrow.
mrb_value sg_number(mrb_state *mrb, int64_t number);

// Microseconds as a Float of seconds.
mrb_value sg_seconds(mrb_state *mrb, int64_t duration);

mrb_value sg_reason(mrb_state *mrb, uint32_t reason);
void sg_set(mrb_state *mrb, mrb_value fields, const char *name, mrb_value value);

// report.c

// A report as Hashes and Arrays. It is freed at once, or else with its owner.
mrb_value sg_report(mrb_state *mrb, struct RData *owner, sluicegate_text *report);

// decision.c

#define SG_NEW_DECISION ((sluicegate_decision){.size = sizeof(sluicegate_decision)})

// The fields, and the struct's bytes for `headers`.
mrb_value sg_decision(mrb_state *mrb, const sluicegate_decision *decision);

// group.c

#define SG_MAX_ITEMS 16

// Reads a list of [limiter, key, cost]. Gives the whole count, even above SG_MAX_ITEMS: the library refuses
// that before it reads an item.
size_t sg_items(mrb_state *mrb, mrb_value list, sluicegate_item items[SG_MAX_ITEMS]);

// Each file's functions.

void sg_define_attempt(mrb_state *mrb, struct RClass *native);
void sg_define_decision(mrb_state *mrb, struct RClass *native);
void sg_define_group(mrb_state *mrb, struct RClass *native);
void sg_define_in_flight(mrb_state *mrb, struct RClass *native);
void sg_define_limiter(mrb_state *mrb, struct RClass *native);
void sg_define_metrics(mrb_state *mrb, struct RClass *native);
void sg_define_override(mrb_state *mrb, struct RClass *native);
void sg_define_store(mrb_state *mrb, struct RClass *native);

#define SG_DEFINE(mrb, native, function, arguments)                                                          \
    mrb_define_class_method(mrb, native, #function, function, MRB_ARGS_REQ(arguments))

#endif
