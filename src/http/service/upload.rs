//! Reading the body of a request from the host, within the limits on its size, memory and pace.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use bytes::Buf;
use http_body::Body;

use super::alarm::{Alarm, Alarms};
use crate::admission::{Holder, Lease};
use crate::buffer::{Buffer, SMALL};
use crate::call::Sender;
use crate::http::pace::Pace;
use crate::http::room::{room_for_part, wait_for_room};
use crate::limits::Limit;
use crate::server::Runtime;

#[derive(Default)]
pub(super) struct Upload {
    pub bytes: Buffer,
    /// For all of a large body.
    pub room: Option<Lease>,
}

pub(super) enum Failure {
    TooLong,
    Unfinished(Limit),
    /// The host could not give the body.
    Broken,
    Stopped,
}

/// What reading needs to know of a request.
pub(super) struct Reading<'a> {
    pub runtime: &'a Runtime,
    pub alarms: &'a Arc<Alarms>,
    pub sender: Sender<'a>,
    pub most_bytes: usize,
}

/// Why [`Reading::poll_frames`] has stopped.
#[derive(PartialEq)]
enum Progress {
    Whole,
    /// The body is large, and will take at most this many bytes.
    NeedsRoom(usize),
}

impl Reading<'_> {
    /// A small body that has come with its head is taken with no accounting.
    pub async fn read<B: Body>(&self, mut body: Pin<&mut B>) -> Result<Upload, Failure> {
        let mut upload = Upload::default();
        let first = poll_fn(|cx| Poll::Ready(self.poll_frames(body.as_mut(), &mut upload, cx)));
        match first.await {
            Poll::Ready(Ok(Progress::Whole)) => Ok(upload),
            Poll::Ready(Err(failure)) => Err(failure),
            // Boxed, so that the future of every request does not carry room for it.
            _ => Box::pin(self.read_rest(body, upload)).await,
        }
    }

    /// Takes what has come, but no more of a large body until there is room for all of it.
    fn poll_frames<B: Body>(
        &self,
        mut body: Pin<&mut B>,
        upload: &mut Upload,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Progress, Failure>> {
        loop {
            let (hint, length) = (body.size_hint(), upload.bytes.len());
            let least = usize::try_from(hint.lower()).unwrap_or(usize::MAX).saturating_add(length);
            if least > self.most_bytes {
                return Poll::Ready(Err(Failure::TooLong));
            }
            if least > SMALL && upload.room.is_none() {
                let size = if hint.exact().is_some() { least } else { self.most_bytes };
                return Poll::Ready(Ok(Progress::NeedsRoom(size)));
            }
            if body.is_end_stream() {
                return Poll::Ready(Ok(Progress::Whole));
            }
            let mut data = match std::task::ready!(body.as_mut().poll_frame(cx)) {
                None => return Poll::Ready(Ok(Progress::Whole)),
                Some(Err(_)) => return Poll::Ready(Err(Failure::Broken)),
                Some(Ok(frame)) => match frame.into_data() {
                    Ok(data) => data,
                    Err(_trailers) => continue,
                },
            };
            if data.remaining() > self.most_bytes - length {
                return Poll::Ready(Err(Failure::TooLong));
            }
            while data.has_remaining() {
                upload.bytes.append(data.chunk());
                data.advance(data.chunk().len());
            }
        }
    }

    async fn read_rest<B: Body>(
        &self,
        mut body: Pin<&mut B>,
        mut upload: Upload,
    ) -> Result<Upload, Failure> {
        let (context, _busy) = (self.runtime.context(), self.runtime.busy());
        let (admission, stall) = (context.admission(), context.duration(Limit::StallSeconds));
        let (holder, mut alarm) = (self.sender.holder(admission), self.alarms.alarm());
        let (mut pace, mut part) = (Pace::new(Instant::now(), upload.bytes.len()), None);
        loop {
            let progress = poll_fn(|cx| {
                let progress = self.poll_frames(body.as_mut(), &mut upload, cx);
                // The last lease is given back first, or the same bytes would be counted twice.
                part = None;
                if progress.is_ready() {
                    return progress;
                }
                let length = upload.bytes.len();
                if upload.room.is_none() {
                    part = room_for_part(admission, holder, length).map_err(Failure::Unfinished)?;
                }
                let room = upload.room.as_ref().or(part.as_ref());
                if let Some(limit) = pace.check(Instant::now(), length, stall, room) {
                    return Poll::Ready(Err(Failure::Unfinished(limit)));
                }
                alarm.set(pace.due(), cx.waker());
                if alarm.is_closed() { Poll::Ready(Err(Failure::Stopped)) } else { Poll::Pending }
            });
            match progress.await? {
                _ if alarm.is_closed() => return Err(Failure::Stopped),
                Progress::Whole => return Ok(upload),
                Progress::NeedsRoom(size) => {
                    self.make_room(&mut upload, holder, size, &mut alarm).await?;
                    pace = Pace::new(Instant::now(), upload.bytes.len());
                }
            }
        }
    }

    async fn make_room(
        &self,
        upload: &mut Upload,
        holder: Holder,
        size: usize,
        alarm: &mut Alarm,
    ) -> Result<(), Failure> {
        let context = self.runtime.context();
        let due = Instant::now() + context.duration(Limit::StallSeconds);
        let room = wait_for_room(context.admission(), holder, size, |cx| alarm.poll_until(cx, due));
        upload.room = Some(room.await.ok_or(Failure::Unfinished(Limit::BufferedBytes))?);
        let missing = size - upload.bytes.len();
        upload.bytes.reserve(missing);
        // A recycled buffer can be far larger than what is paid for.
        upload.bytes.shrink_to(2 * size);
        Ok(())
    }
}
