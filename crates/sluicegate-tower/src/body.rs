//! A response's body, which holds the request's slots for as long as it is being sent.

use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;

/// Whatever holds a request's slots.
pub(crate) type Permit = dyn Any + Send + Sync;

pin_project! {
    /// The service's body, or the layer's own.
    #[derive(Debug)]
    pub struct ResponseBody<B> {
        #[pin]
        served: Option<B>,
        own: Bytes,
        permit: Option<Arc<Permit>>,
    }
}

/// A server drops a body once it has buffered the last frame, and a frame only when it has written it.
struct Unsent {
    data: Bytes,
    _permit: Arc<Permit>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}

impl<B> ResponseBody<B> {
    pub(crate) fn served(body: B, permit: Option<Arc<Permit>>) -> Self {
        Self { served: Some(body), own: Bytes::new(), permit }
    }

    pub(crate) fn own(bytes: Bytes) -> Self {
        Self { served: None, own: bytes, permit: None }
    }
}

impl<B> Default for ResponseBody<B> {
    fn default() -> Self {
        Self::own(Bytes::new())
    }
}

impl<B: Body<Data = Bytes>> Body for ResponseBody<B> {
    type Data = Bytes;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, B::Error>>> {
        let this = self.project();
        let Some(served) = this.served.as_pin_mut() else {
            return Poll::Ready((!this.own.is_empty()).then(|| Ok(Frame::data(std::mem::take(this.own)))));
        };
        Poll::Ready(match (ready!(served.poll_frame(context)), this.permit.take()) {
            (Some(Ok(frame)), Some(permit)) => {
                let _permit = this.permit.insert(permit).clone();
                Some(Ok(frame.map_data(|data| Bytes::from_owner(Unsent { data, _permit }))))
            }
            (end, _) => end,
        })
    }

    fn is_end_stream(&self) -> bool {
        self.served.as_ref().map_or(self.own.is_empty(), Body::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.served.as_ref().map_or(SizeHint::with_exact(self.own.len() as u64), Body::size_hint)
    }
}
