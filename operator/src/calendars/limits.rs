//! Bounds on the time and the memory that calendars may take.

use std::time::Duration;

use tokio::sync::Semaphore;

use super::error::ReadError;

pub(super) const API_DEADLINE: Duration = Duration::from_secs(10);

/// Runs `work` where it cannot delay the loop. Two at a time bounds the memory that calendars take.
pub(super) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ReadError> {
    static TURNS: Semaphore = Semaphore::const_new(2);
    let turn = TURNS.acquire().await;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    });
    done.await.map_err(|_| ReadError::Crashed)
}
