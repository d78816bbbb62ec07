//! Commits that are waiting go to the store together, which costs it far less than one by one.

use tokio::sync::{mpsc, oneshot};

use super::Commit;
use crate::{
    error::{Error, Result},
    gather,
};

pub struct Batches(mpsc::Sender<(Commit, oneshot::Sender<Result<bool>>)>);

impl Batches {
    /// `write` says of each commit whether it landed.
    pub fn start<F>(most: usize, write: impl Fn(Vec<Commit>) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Vec<bool>>> + Send,
    {
        let (commits, mut waiting) = mpsc::channel::<(Commit, oneshot::Sender<Result<bool>>)>(1_024);
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while waiting.recv_many(&mut batch, most).await > 0 {
                gather(&mut batch, most, || waiting.try_recv().ok()).await;
                // Replicas lock rows in one order, so that they do not deadlock.
                batch.sort_unstable_by(|(left, _), (right, _)| left.key.as_str().cmp(right.key.as_str()));
                let (commits, replies): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
                match write(commits).await {
                    Ok(landed) => {
                        replies.into_iter().zip(landed).for_each(|(reply, landed)| _ = reply.send(Ok(landed)))
                    }
                    Err(error) => {
                        // Those behind would each sit out a timeout of their own.
                        let behind = std::iter::from_fn(|| waiting.try_recv().ok()).map(|(_, reply)| reply);
                        replies.into_iter().chain(behind).for_each(|reply| _ = reply.send(Err(error.clone())));
                    }
                }
            }
        });
        Self(commits)
    }

    pub async fn commit(&self, commit: Commit) -> Result<bool> {
        let (reply, landed) = oneshot::channel();
        self.0.send((commit, reply)).await.ok();
        landed.await.map_err(|_| Error::unavailable("the session store did not answer"))?
    }
}
