//! A request's body that is read to its end even if the request is refused first. Otherwise the connection would be
//! closed under a client that is still sending, which then hears no refusal, or loses its next request.

use std::{
    future::poll_fn,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use mockyard_spec::limits::MIB;

const MOST_BYTES: usize = 64 * MIB;
const LONGEST: Duration = Duration::from_secs(2);

/// `None` once it has ended.
pub struct ReadOut(pub Option<Incoming>);

impl Body for ReadOut {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Some(body) = &mut self.0 else { return Poll::Ready(None) };
        let frame = ready!(Pin::new(body).poll_frame(context));
        self.0.take_if(|_| !matches!(frame, Some(Ok(_))));
        Poll::Ready(frame)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.as_ref().map_or_else(|| SizeHint::with_exact(0), Body::size_hint)
    }
}

impl Drop for ReadOut {
    fn drop(&mut self) {
        let Some(mut body) = self.0.take().filter(|body| !body.is_end_stream()) else { return };
        tokio::spawn(tokio::time::timeout(LONGEST, async move {
            let mut length = 0;
            while length <= MOST_BYTES
                && let Some(Ok(frame)) = poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await
            {
                length += frame.data_ref().map_or(0, Bytes::len);
            }
        }));
    }
}
