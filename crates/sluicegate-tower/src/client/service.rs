//! A request's way through the client's layer.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Request, Response};
use http_body::Body;
use http_body_util::BodyExt;
use sluicegate::host::outbound::OutboundCall;
use tower_service::Service;

use super::{ClientRateLimitLayer, CopyBody, LimitExceeded};
use crate::headers::lines;
use crate::{Limit, ResponseBody};

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A client behind a [`ClientRateLimitLayer`].
#[derive(Debug)]
pub struct ClientRateLimit<S, C> {
    pub(super) inner: S,
    pub(super) layer: Arc<ClientRateLimitLayer<C>>,
}

impl<S: Clone, C> Clone for ClientRateLimit<S, C> {
    fn clone(&self) -> Self {
        Self { inner: self.inner.clone(), layer: self.layer.clone() }
    }
}

impl<S, C, In, Out> Service<Request<In>> for ClientRateLimit<S, C>
where
    S: Service<Request<In>, Response = Response<Out>, Future: Send, Error: Into<BoxError>>
        + Clone
        + Send
        + 'static,
    C: CopyBody<In> + Send + Sync + 'static,
    In: Send + 'static,
    Out: Body<Data = Bytes, Error: Into<BoxError>> + Send,
{
    type Response = Response<ResponseBody<Out>>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    /// The inner service is made ready only when a request's turn has come.
    fn poll_ready(&mut self, _context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        let Self { mut inner, layer } = self.clone();
        Box::pin(async move {
            let (head, mut body) = request.into_parts();
            let (limits, parts): (Vec<_>, Vec<_>) =
                layer.limits.iter().filter_map(|limit| Some((limit, limit.part(&head)?))).unzip();
            if parts.is_empty() {
                let response = send(&mut inner, Request::from_parts(head, body)).await?;
                return Ok(response.map(|body| ResponseBody::served(body, None)));
            }
            let mut call = OutboundCall::new(layer.policy, head.uri.host().unwrap_or_default(), parts)?;
            loop {
                let decision;
                (call, decision) = call.wait_async().await?;
                if !decision.allowed() {
                    return Err(LimitExceeded { decision }.into());
                }
                let spare = layer.copier.copy(&body);
                let response = send(&mut inner, Request::from_parts(head.clone(), body)).await?;
                let (status, headers) = (response.status().as_u16(), lines(response.headers()));
                match (call.respond(status, &headers, spare.is_some()).await, spare) {
                    (true, Some(spare)) => body = spare,
                    _ => return settle(call, &limits, response).await,
                }
            }
        })
    }
}

async fn send<S: Service<R, Error: Into<BoxError>>, R>(
    service: &mut S,
    request: R,
) -> Result<S::Response, BoxError> {
    poll_fn(|context| service.poll_ready(context)).await.map_err(Into::into)?;
    service.call(request).await.map_err(Into::into)
}

/// Reads the body only if a limit needs it.
async fn settle<B: Body<Data = Bytes, Error: Into<BoxError>>>(
    mut call: OutboundCall,
    limits: &[&Limit],
    response: Response<B>,
) -> Result<Response<ResponseBody<B>>, BoxError> {
    let media_type = response.headers().get(CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
    let is_whole = response.status().is_success() && !media_type.starts_with(b"text/event-stream");
    if !is_whole || limits.iter().all(|limit| limit.settle.is_none()) {
        let slots = call.holds_slots().then(|| Arc::new(call) as _);
        return Ok(response.map(|body| ResponseBody::served(body, slots)));
    }
    let (head, body) = response.into_parts();
    let response = Response::from_parts(head, body.collect().await.map_err(Into::into)?.to_bytes());
    let costs: Vec<_> = limits.iter().map(|limit| limit.settle.as_ref()?(&response)).collect();
    call.settle(&costs).await?;
    Ok(response.map(ResponseBody::own))
}
