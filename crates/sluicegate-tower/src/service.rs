//! A request's way through the layer.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::{HeaderName, HeaderValue, Request, Response};
use sluicegate::Error;
use sluicegate::host::gate::{Admission, Permit, RequestInfo, RequestOutcome, serve_delay};
use tower_service::Service;

use crate::{RateLimitLayer, Refusal, ResponseBody};

/// A service behind a [`RateLimitLayer`].
#[derive(Clone, Debug)]
pub struct RateLimit<S> {
    pub(crate) inner: S,
    pub(crate) layer: Arc<RateLimitLayer>,
}

impl<S, In, Out> Service<Request<In>> for RateLimit<S>
where
    S: Service<Request<In>, Response = Response<Out>, Future: Send, Error: Send> + Clone + Send + 'static,
    In: Send + 'static,
    Out: Send,
{
    type Response = Response<ResponseBody<Out>>;
    type Error = S::Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, S::Error>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        // It is this service that was made ready, not its clone.
        let clone = self.clone();
        let Self { mut inner, layer } = std::mem::replace(self, clone);
        Box::pin(async move {
            let (mut head, body) = request.into_parts();
            let (Admission { decision, headers, refusal, .. }, permit) =
                match admit(&layer, layer.request_info(&head)).await {
                    Ok(admitted) => admitted,
                    Err(error) => return Ok((layer.error_response)(&head, &error).map(ResponseBody::own)),
                };
            if let Some(refusal) = refusal {
                let response = (layer.on_refused)(&head, &Refusal { refusal, decision });
                return Ok(with_headers(response, headers).map(ResponseBody::own));
            }
            if let Some(decision) = decision {
                head.extensions.insert(decision);
            }
            let result = inner.call(Request::from_parts(head, body)).await;
            if let Some(permit) = &permit {
                let status = result.as_ref().map_or(500, |response| response.status().as_u16());
                permit.settle_async(RequestOutcome::Answered(status)).await;
            }
            Ok(with_headers(result?, headers)
                .map(|body| ResponseBody::served(body, permit.map(|permit| permit as _))))
        })
    }
}

/// Also serves a bucket's delay. A request that is dropped meanwhile is refunded.
async fn admit(
    layer: &RateLimitLayer,
    request: RequestInfo,
) -> Result<(Admission, Option<Arc<Permit>>), Error> {
    let mut admission = layer.gate.clone().admit_async(request).await?;
    let permit = admission.permit.take().map(Arc::new);
    if let Some(permit) = &permit
        && let Some(refused) = serve_delay(permit).await?
    {
        return Ok((refused, None));
    }
    Ok((admission, permit))
}

/// A header that an inner layer or the service has set stays.
fn with_headers<B>(mut response: Response<B>, headers: Vec<(&'static str, String)>) -> Response<B> {
    for (name, value) in headers {
        let name = HeaderName::try_from(name).expect("the headers' names are valid");
        let value = HeaderValue::try_from(value).expect("the headers are printable ASCII");
        response.headers_mut().entry(name).or_insert(value);
    }
    response
}
