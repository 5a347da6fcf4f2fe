//! Streams a job's log as text, a page of events at a time, so that a long one takes no memory.

use futures::stream;
use howdah_engine::views::LogReader;
use howdah_proto::api::{LogText, ReadLogRequest};
use tonic::Status;
use tonic::codegen::BoxStream;

use super::Service;

/// An unknown job or a bad filter is refused by the call, not by the stream.
pub async fn stream(service: Service, request: ReadLogRequest) -> Result<BoxStream<LogText>, Status> {
    let reader = service.read(move |records| records.log(&request)).await?;
    Ok(Box::pin(stream::try_unfold(reader, move |reader| next_text(service.clone(), reader))))
}

async fn next_text(service: Service, mut reader: LogReader) -> Result<Option<(LogText, LogReader)>, Status> {
    while !reader.is_finished() {
        let text;
        (text, reader) = service.read_locally(move |records| Ok((reader.read(&records)?, reader))).await?;
        if !text.is_empty() {
            return Ok(Some((LogText { text }, reader)));
        }
    }
    Ok(None)
}
