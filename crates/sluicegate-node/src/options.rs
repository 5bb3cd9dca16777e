//! The options of limiters and gates. JavaScript checks their types against the library's tables.

use napi::bindgen_prelude::Either3;
use napi_derive::napi;
use sluicegate::host::gate::Gate;
use sluicegate::host::outbound::OutboundPolicy;
use sluicegate::host::{self, Configurable, OptionKind, OptionSpec, OptionValue};
use sluicegate::{InFlightLimiter, Limiter};

use crate::duration;
use crate::error::Result;
use crate::reply::js_name;

/// A value or `undefined` for each option, in the order of its table.
#[napi]
pub type OptionValues = Vec<Option<Either3<bool, f64, String>>>;

/// An option's name, and the function of `check.js` that checks its type.
#[napi(object, object_from_js = false)]
pub struct OptionType {
    pub name: String,
    #[napi(ts_type = "'boolean' | 'number' | 'string' | 'commaList'")]
    pub check: &'static str,
}

#[napi(object, object_from_js = false)]
pub struct OptionTables {
    pub limiter: Vec<OptionType>,
    pub in_flight_limiter: Vec<OptionType>,
    pub gate: Vec<OptionType>,
    pub outbound: Vec<OptionType>,
}

#[napi(catch_unwind)]
pub fn option_tables() -> OptionTables {
    OptionTables {
        limiter: table::<Limiter>(),
        in_flight_limiter: table::<InFlightLimiter>(),
        gate: table::<Gate>(),
        outbound: table::<OutboundPolicy>(),
    }
}

pub fn configure<T: Configurable>(target: T, values: OptionValues) -> Result<T> {
    let mut options = Vec::new();
    for (spec, value) in T::OPTIONS.iter().zip(values) {
        let value = match value {
            None => continue,
            Some(Either3::B(f64::INFINITY)) if spec.is_nullable => continue,
            Some(Either3::A(flag)) => OptionValue::Flag(flag),
            Some(Either3::B(number)) if spec.kind() == OptionKind::Integer => {
                OptionValue::Integer(host::integer_from_float(spec.name, number)?)
            }
            Some(Either3::B(ms)) => OptionValue::Duration(duration::from_ms(&name_of(spec), ms)?),
            Some(Either3::C(text)) => OptionValue::Text(text),
        };
        options.push((spec.name, value));
    }
    Ok(target.configure(&options)?)
}

fn table<T: Configurable>() -> Vec<OptionType> {
    let check = |kind| match kind {
        OptionKind::Flag => "boolean",
        OptionKind::Text => "string",
        OptionKind::List => "commaList",
        OptionKind::Duration | OptionKind::Integer => "number",
    };
    T::OPTIONS.iter().map(|spec| OptionType { name: name_of(spec), check: check(spec.kind()) }).collect()
}

fn name_of<T>(spec: &OptionSpec<T>) -> String {
    js_name(spec.name, spec.kind() == OptionKind::Duration)
}
