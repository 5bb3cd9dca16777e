//! The Lua script, which changes a record as the core does. A differential test compares the two.
//!
//! Redis has no modules, and runs a script from its top each time. So each file is the body of a
//! function here, which is called only if the batch needs that file.

use redis::Cmd;
use sluicegate_core::bounds::MAX_TIME;

use crate::os::process::PerProcess;

macro_rules! modules {
    ($($name:literal),*) => {
        concat!(
            "local function import(name, ...)\n",
            $("if name == '", $name, "' then\n", include_str!(concat!($name, ".lua")), "end\n",)*
            "end\n",
            "local function main(...)\n", include_str!("main.lua"), "end\n",
            "return main(import)\n"
        )
    };
}

const SOURCE: &str = modules!(
    "uniform",
    "meter",
    "fixed_window",
    "bucket",
    "arithmetic",
    "steps",
    "rules",
    "rewrite",
    "sliding_log",
    "sliding_window",
    "stepped_bucket",
    "call",
    "history",
    "others",
    "log_refund",
    "log_section",
    "leases",
    "tickets",
    "merge",
    "late_usage"
);

/// Begins a call of the script: by its source if the server lacks it, else by its hash.
pub(super) fn call(command: &mut Cmd, with_source: bool) -> &mut Cmd {
    if with_source { command.arg("EVAL").arg(SOURCE) } else { command.arg("EVALSHA").arg(hash()) }
}

/// The server's time in a reply; `None` if it can't be one.
pub(super) fn clock(number: i64) -> Option<u64> {
    u64::try_from(number).ok().filter(|&clock| clock <= MAX_TIME)
}

fn hash() -> &'static str {
    static SCRIPT: PerProcess<redis::Script> = PerProcess::new();
    SCRIPT.get_or_init(|| redis::Script::new(SOURCE)).get_hash()
}
