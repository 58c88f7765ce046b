//! The life of one connection: it reads a request, sends its response, and waits for the next.
//!
//! An idle connection holds no buffer, and a small request that arrives whole is served with no
//! accounting.

use std::time::Instant;

use super::framing::{Framing, Need, Next};
use super::link::{Gone, Link};
use super::stream::relay;
use super::upload::{GRACE, read_rest};
use crate::http::pace::STRIDE;
use crate::limits::Limit;
use crate::threads::{run_next, yield_to_backlog};

pub(super) async fn serve(link: &mut Link, framing: &mut Framing) -> Result<(), Gone> {
    // A new connection's request is usually there already.
    let (mut next, mut served) = (read(link, framing)?, 0);
    loop {
        // The rarer futures are boxed, so that an idle connection does not carry room for them.
        next = match next {
            Next::Run(function) => {
                run_next(function).await;
                framing.advance()
            }
            Next::Relay(exchange) => Box::pin(relay(link, framing, exchange)).await?,
            Next::Verify(verifying) => {
                link.flush(framing).await?;
                framing.admit(verifying.await)
            }
            Next::Continue => {
                link.flush(framing).await?;
                // A client that sends without pause must not keep the thread to itself.
                if !framing.input.is_empty() {
                    yield_to_backlog().await;
                }
                framing.advance()
            }
            Next::Read(Need::Request) => {
                link.flush(framing).await?;
                let is_pipelining = framing.requests - served > 1;
                served = framing.requests;
                if !is_pipelining && link.read_eagerly(&mut framing.input).await? {
                    framing.advance()
                } else {
                    await_request(link, framing, is_pipelining).await?
                }
            }
            Next::Read(need) => Box::pin(read_rest(link, framing, need)).await?,
            Next::Close => return link.flush(framing).await,
            Next::CloseGently => {
                link.flush(framing).await?;
                return Box::pin(link.close_gently()).await;
            }
        };
    }
}

/// Waits until the next request begins, and reads it.
async fn await_request(
    link: &mut Link,
    framing: &mut Framing,
    is_pipelining: bool,
) -> Result<Next, Gone> {
    let since = Instant::now();
    if link.is_guest() {
        if !link.readable_or_evicted(since + GRACE).await? {
            let admission = link.shared().endpoint.context().admission();
            return Ok(framing.abort(admission.busy(Limit::Connections).into()));
        }
    } else if !link.readable(since + GRACE).await {
        let idle = link.shared().endpoint.context().duration(Limit::IdleSeconds);
        if !link.readable_or_evicted(since + idle).await? {
            return Err(Gone);
        }
    }
    if is_pipelining {
        yield_to_backlog().await;
    }
    read(link, framing)
}

fn read(link: &Link, framing: &mut Framing) -> Result<Next, Gone> {
    framing.input.reserve(STRIDE);
    link.read(&mut framing.input)?;
    Ok(framing.advance())
}
