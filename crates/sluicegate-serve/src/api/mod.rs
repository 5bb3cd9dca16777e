//! The JSON API. `openapi.json` describes it.

mod arguments;
mod decisions;
mod held;
mod records;

use std::pin::Pin;
use std::sync::Arc;

use axum::body::{Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use sluicegate::Limiter;

use self::arguments::Arguments;
use crate::error::quote;
use crate::problem::Problem;
use crate::settings::Permission;
use crate::state::{Loaded, READ_TIMEOUT, State};

pub(crate) const OPENAPI: &str = include_str!("openapi.json");
const JSON: &str = "application/json";
const MAX_BODY: usize = 256 << 10;

/// The body of the response.
type Answer = Result<String, Problem>;

pub(crate) struct Operation {
    pub(crate) name: &'static str,
    fields: &'static [&'static str],
    needs: Option<Permission>,
    run: for<'a> fn(&'a Call) -> Pin<Box<dyn Future<Output = Answer> + Send + 'a>>,
}

/// Each is named after its function.
macro_rules! operations {
    ($($module:ident::$name:ident($($field:ident),*) $(needs $permission:ident)?;)*) => {
        &[$(Operation {
            name: stringify!($name),
            fields: &[$(stringify!($field)),*],
            needs: [$(Some(Permission::$permission),)? None][0],
            run: |call| Box::pin($module::$name(call)),
        }),*]
    };
}

pub(crate) const OPERATIONS: &[Operation] = operations! {
    decisions::consume(limiter, key, cost, headers);
    decisions::peek(limiter, key, cost, headers);
    decisions::reserve(limiter, key, cost, max_wait, headers);
    decisions::wait(limiter, key, cost, timeout, headers);
    decisions::charge(limiter, key, cost, headers);
    decisions::consume_all(items, headers);
    decisions::wait_all(items, timeout, headers);
    held::attempt(limiter, key, headers);
    held::attempt_all(items, headers);
    held::succeed(attempt);
    held::fail(attempt);
    held::acquire(limiter, key, timeout);
    held::renew(lease);
    held::release(lease);
    records::usage(limiter, key);
    records::inspect(limiter, key);
    records::refund(limiter, key, cost, at) needs Refund;
    records::reset(limiter, key) needs Reset;
    records::block(limiter, key, duration) needs Block;
    records::keys(limiter, blocked) needs Keys;
    records::set_override(limiter, in_flight, key, network, prefix, all, limit, duration, note) needs Overrides;
    records::remove_override(limiter, in_flight, key, network, prefix, all) needs Overrides;
    records::overrides(limiter, in_flight) needs Overrides;
};

struct Call {
    state: Arc<State>,
    loaded: Arc<Loaded>,
    arguments: Arguments,
}

impl Call {
    /// The rate limiter that the call's arguments name, or that an item's do.
    fn limiter_in(&self, arguments: &Arguments) -> Result<&Limiter, Problem> {
        let name = arguments.text("limiter")?;
        self.loaded.config.limiters.get(name).ok_or_else(|| unknown_limiter("limiters", name))
    }

    fn limiter(&self) -> Result<&Limiter, Problem> {
        self.limiter_in(&self.arguments)
    }

    fn in_flight(&self) -> Result<&crate::config::InFlight, Problem> {
        let name = self.arguments.text("limiter")?;
        self.loaded.config.in_flight.get(name).ok_or_else(|| unknown_limiter("in_flight", name))
    }

    /// Runs a wait, unless the server stops first. Dropping a wait leaves nothing counted.
    async fn waiting<T>(
        &self,
        wait: impl Future<Output = Result<T, sluicegate::Error>>,
    ) -> Result<T, Problem> {
        tokio::select! {
            biased;
            answer = wait => Ok(answer?),
            () = self.state.closing() => Err(Problem::unavailable("the server is stopping: call again")),
        }
    }
}

pub(crate) async fn answer(
    state: Arc<State>,
    operation: &Operation,
    request: Request,
) -> Result<Response, Problem> {
    // The body is read first, so that the connection can be used again after an error.
    let body = read(request).await?;
    if let Some(needed) = operation.needs.filter(|needed| !state.settings.permissions.contains(needed)) {
        let detail =
            format!("{} is turned off: start the server with --allow {}", operation.name, needed.as_str());
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
    let call = Call { arguments: Arguments::parse(&body, operation.fields)?, loaded: state.loaded(), state };
    let mut response = Response::new((operation.run)(&call).await?.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
    Ok(response)
}

async fn read(request: Request) -> Result<Bytes, Problem> {
    // A web page can't send this type to another site without that site's consent, which this server never gives.
    let media_type = request.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok()?.split(';').next());
    if !media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case(JSON)) {
        return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("send Content-Type: {JSON}")));
    }
    let too_large =
        || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a body is at most {} KB", MAX_BODY >> 10));
    if request.body().size_hint().lower() > MAX_BODY as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(READ_TIMEOUT, Limited::new(request.into_body(), MAX_BODY).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err(Problem::bad_request(format!("can't read the body: {error}"))),
        Err(_) => Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to come")),
    }
}

fn unknown_limiter(section: &str, name: &str) -> Problem {
    Problem::new(
        StatusCode::NOT_FOUND,
        format!("the server has no limiter {} under [{section}]", quote(name)),
    )
}
