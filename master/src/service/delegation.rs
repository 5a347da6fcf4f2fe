//! Has a worker make the file-system calls that need Hadoop's classes, since a master has no JVM.

use howdah_filesystems::delegated::{Delegate, Fields};
use howdah_proto::worker::OutputQuery;

use super::Links;

/// Within the time limit of a file-system call, so that the worker's own account of a delay arrives.
const CALL_LIMIT_MS: u32 = 25_000;

#[tonic::async_trait]
impl Delegate for Links {
    async fn call(&self, file_call: Fields) -> Result<Fields, String> {
        let query = OutputQuery { file_call, wait_ms: CALL_LIMIT_MS, ..Default::default() };
        for worker in self.workers().await {
            match self.ask(&worker, query.clone()).await.filter(|answer| !answer.unknown) {
                Some(answer) if answer.error.is_empty() => return Ok(answer.file_answer),
                Some(answer) => return Err(format!("a worker asked Hadoop's classes: {}", answer.error)),
                None => {}
            }
        }
        Err("only Hadoop's own classes know this file system, and no connected worker has `hadoop`".to_owned())
    }
}
