//! Commits that are waiting go to the store together, which costs it far less than one by one.

use std::sync::Arc;

use tokio::sync::{Mutex, mpsc, oneshot};

use super::Commit;
use crate::{
    error::{Error, Result},
    gather,
};

type Waiting = (Commit, oneshot::Sender<Result<bool>>);

pub struct Batches(mpsc::Sender<Waiting>);

impl Batches {
    /// Up to `lanes` batches of `most` are under way at once. `write` says of each commit whether it landed.
    pub fn start<F>(lanes: usize, most: usize, write: impl Fn(Vec<Commit>) -> F + Clone + Send + 'static) -> Self
    where
        F: Future<Output = Result<Vec<bool>>> + Send + 'static,
    {
        let (commits, waiting) = mpsc::channel(1_024);
        let waiting = Arc::new(Mutex::new(waiting));
        (0..lanes).for_each(|_| drop(tokio::spawn(run_lane(waiting.clone(), most, write.clone()))));
        Self(commits)
    }

    pub async fn commit(&self, commit: Commit) -> Result<bool> {
        let (reply, landed) = oneshot::channel();
        self.0.send((commit, reply)).await.ok();
        landed.await.map_err(|_| Error::unavailable("the session store did not answer"))?
    }
}

async fn run_lane<F>(queue: Arc<Mutex<mpsc::Receiver<Waiting>>>, most: usize, write: impl Fn(Vec<Commit>) -> F)
where
    F: Future<Output = Result<Vec<bool>>>,
{
    let mut batch = Vec::new();
    loop {
        let mut waiting = queue.lock().await;
        if waiting.recv_many(&mut batch, most).await == 0 {
            return;
        }
        gather(&mut batch, most, || waiting.try_recv().ok()).await;
        drop(waiting);
        // Replicas lock rows in one order, so that they do not deadlock.
        batch.sort_unstable_by(|(left, _), (right, _)| left.key.as_str().cmp(right.key.as_str()));
        let (commits, replies): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
        match write(commits).await {
            Ok(landed) => replies.into_iter().zip(landed).for_each(|(reply, landed)| _ = reply.send(Ok(landed))),
            Err(error) => {
                // Those behind would each sit out a timeout of their own. If a lane has the queue, none is behind.
                let mut waiting = queue.try_lock().ok();
                let behind = std::iter::from_fn(|| waiting.as_mut()?.try_recv().ok()).map(|(_, reply)| reply);
                replies.into_iter().chain(behind).for_each(|reply| _ = reply.send(Err(error.clone())));
            }
        }
    }
}
