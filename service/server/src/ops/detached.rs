//! Work that a client's hanging up must not cancel, as it could fall between the store's commit and the cache's.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use futures_util::future::BoxFuture;

use crate::service::Service;

/// Runs in the request's own task, which is cheaper than a new one, and moves to a new one only if it is dropped.
pub struct Detached<T: Send + 'static>(Option<BoxFuture<'static, T>>);

pub fn detached<F>(service: &Arc<Service>, work: impl FnOnce(Arc<Service>) -> F) -> Detached<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    Detached(Some(Box::pin(work(service.clone()))))
}

impl<T: Send> Future for Detached<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<T> {
        let done = ready!(self.0.as_mut().expect("it is not polled once it is done").as_mut().poll(context));
        self.0 = None;
        Poll::Ready(done)
    }
}

impl<T: Send> Drop for Detached<T> {
    fn drop(&mut self) {
        if let Some(unfinished) = self.0.take().filter(|_| !std::thread::panicking()) {
            tokio::spawn(unfinished);
        }
    }
}
