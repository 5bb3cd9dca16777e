//! A request's way through the layer.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::{Request, Response};
use sluicegate::host::gate::{Admission, Permit, RequestInfo, RequestOutcome, serve_delay};
use sluicegate::{Error, ShadowResult};
use tower_service::Service;

use crate::layer::Applied;
use crate::{RateLimitLayer, Refusal, ResponseBody, headers};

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
            let (Admission { decision, headers, refusal, applied, shadows, .. }, permit) =
                match admit(&layer, layer.request_info(&head)).await {
                    Ok(admitted) => admitted,
                    Err(error) => return Ok((layer.error_response)(&head, &error).map(ResponseBody::own)),
                };
            if !shadows.is_empty() {
                head.extensions.get_or_insert_default::<Vec<ShadowResult>>().extend(shadows);
            }
            if let Some(refusal) = refusal {
                let mut response = (layer.on_refused)(&head, &Refusal { refusal, decision });
                headers::add(response.headers_mut(), headers);
                return Ok(response.map(ResponseBody::own));
            }
            if let Some(decision) = decision {
                head.extensions.insert(decision);
            }
            if let Some(applied) = applied {
                head.extensions.insert(Applied(applied));
            }
            let result = inner.call(Request::from_parts(head, body)).await.map(Response::into_parts);
            if let Some(permit) = &permit {
                let status = result.as_ref().map_or(500, |(response, _)| layer.status_of(response));
                permit.settle_async(RequestOutcome::Answered(status)).await;
            }
            let (mut response, body) = result?;
            headers::add(&mut response.headers, headers);
            Ok(Response::from_parts(response, ResponseBody::served(body, permit.map(|permit| permit as _))))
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
