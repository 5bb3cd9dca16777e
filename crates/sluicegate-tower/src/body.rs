//! A response's body, which holds the request's slots for as long as it is being sent.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use pin_project_lite::pin_project;
use sluicegate::bridge::gate::Pass;

pin_project! {
    /// The service's body, or the layer's own.
    #[derive(Debug)]
    pub struct ResponseBody<B> {
        #[pin]
        served: Option<B>,
        own: Bytes,
        pass: Option<Pass>,
    }
}

impl<B> ResponseBody<B> {
    pub(crate) fn served(body: B, pass: Option<Pass>) -> Self {
        Self { served: Some(body), own: Bytes::new(), pass }
    }

    pub(crate) fn own(bytes: Bytes) -> Self {
        Self { served: None, own: bytes, pass: None }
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
        let frame = ready!(served.poll_frame(context));
        if !matches!(frame, Some(Ok(_))) {
            *this.pass = None;
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.served.as_ref().map_or(self.own.is_empty(), Body::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.served.as_ref().map_or(SizeHint::with_exact(self.own.len() as u64), Body::size_hint)
    }
}
