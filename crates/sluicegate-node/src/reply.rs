//! Replies and reports as JavaScript values.

use heck::ToLowerCamelCase;
use napi::Env;
use napi::bindgen_prelude::{Buffer, Either, Null, Object, ToNapiValue, Unknown};
use napi_derive::napi;
use sluicegate::host::{Reply, Report};

use crate::duration::to_ms;
use crate::slots::{ReplyKind, Slots};

/// A lease's fields.
#[napi(object, object_from_js = false)]
pub struct Grant {
    pub allowed: bool,
    #[napi(ts_type = "api.Reason")]
    pub reason: &'static str,
    pub limit: f64,
    pub remaining: f64,
    pub degraded: bool,
}

/// A gate's answer.
#[napi(object, object_from_js = false, use_nullable = true)]
pub struct Admission {
    /// The slots of its rate limits' decision, if they made one.
    pub decision: Option<Vec<f64>>,
    pub headers: Vec<(&'static str, String)>,
    pub refusal: Option<Refusal>,
    pub delay_ms: f64,
    /// Whether the request's resource now holds a permit.
    pub has_permit: bool,
    /// What its limits in shadow mode would have done, if it has any.
    pub shadows: Option<Vec<ShadowResult>>,
    /// For the request's next gate.
    pub applied: String,
}

#[napi(object, object_from_js = false)]
pub struct ShadowResult {
    pub limiter: String,
    #[napi(ts_type = "api.Reason")]
    pub reason: &'static str,
}

#[napi(object, object_from_js = false)]
pub struct Refusal {
    pub status: u16,
    #[napi(ts_type = "api.Reason")]
    pub reason: &'static str,
    pub index: u32,
    pub body: String,
}

/// A decision goes in `slots`, and its value is `undefined`.
pub fn convert<'env>(env: &'env Env, reply: Reply, slots: &mut Slots) -> napi::Result<Unknown<'env>> {
    slots.set_kind(ReplyKind::Value);
    match reply {
        Reply::Nothing | Reply::Released(_) => ().into_unknown(env),
        Reply::Decision(decision) => {
            slots.put(&decision);
            slots.set_kind(ReplyKind::Decision);
            ().into_unknown(env)
        }
        Reply::Report(value) => report(env, value),
        Reply::Keys(keys) => {
            // A key that isn't UTF-8 stays bytes.
            let key = |key| {
                String::from_utf8(key).map_or_else(|raw| Either::B(Buffer::from(raw.into_bytes())), Either::A)
            };
            Vec::from_iter(keys.into_iter().map(key)).into_unknown(env)
        }
        Reply::Sleep(duration) => to_ms(duration).into_unknown(env),
        Reply::Grant(it, _) => {
            let (limit, remaining) = (it.limit as f64, it.remaining as f64);
            Grant { allowed: it.allowed, reason: it.reason.as_str(), limit, remaining, degraded: it.degraded }
                .into_unknown(env)
        }
        Reply::Flag(flag) => flag.into_unknown(env),
        Reply::Admission(it, permit) => {
            let decision = it.decision.map(|decision| {
                let mut numbers = vec![0.0; Slots::COUNT];
                Slots::of(&mut numbers).put(&decision);
                numbers
            });
            let refusal = it.refusal.map(|it| Refusal {
                status: it.status,
                reason: it.reason.as_str(),
                index: it.index as u32,
                body: it.body,
            });
            let shadows = it
                .shadows
                .into_iter()
                .map(|it| ShadowResult { limiter: it.limiter, reason: it.reason.as_str() });
            Admission {
                decision,
                headers: it.headers,
                refusal,
                delay_ms: to_ms(it.delay),
                has_permit: permit.is_some(),
                shadows: (shadows.len() > 0).then(|| shadows.collect()),
                applied: it.applied.unwrap_or_default(),
            }
            .into_unknown(env)
        }
    }
}

/// A field's or an option's name in JavaScript, such as `resetAfterMs`.
pub fn js_name(name: &str, is_duration: bool) -> String {
    name.to_lower_camel_case() + if is_duration { "Ms" } else { "" }
}

/// `bindings/node/types/index.d.ts` describes these objects.
pub fn report(env: &Env, value: impl Into<Report>) -> napi::Result<Unknown<'_>> {
    match value.into() {
        Report::Null => Null.into_unknown(env),
        Report::Flag(flag) => flag.into_unknown(env),
        Report::Number(number) => (number as f64).into_unknown(env),
        Report::Duration(duration) => to_ms(duration).into_unknown(env),
        Report::Text(text) => text.into_unknown(env),
        Report::List(list) => {
            list.into_iter().map(|it| report(env, it)).collect::<napi::Result<Vec<_>>>()?.into_unknown(env)
        }
        Report::Object(_, fields) => {
            let mut object = Object::new(env)?;
            for (name, field) in fields {
                object.set(js_name(name, matches!(field, Report::Duration(_))), report(env, field)?)?;
            }
            object.into_unknown(env)
        }
    }
}
