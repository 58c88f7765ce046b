//! Granting leases, and the line of those who wait for one.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, RandomState};
use std::pin::Pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, Waker};

use super::cost::LIGHT_REPLY;
use super::ledger::{Claim, Holder, Kind, Ledger};
use crate::limits::{Limit, Limits, TABLE};
use crate::rpc::{Fault, FaultKind};
use crate::sync::lock;

/// Work whose client has gone. It runs on only while nobody else needs what it holds.
pub(crate) trait GiveWay: Send + Sync {
    /// Cancels the work if it has any use of what is wanted and [must](Admission::gives_way) give
    /// that up, and says whether it did.
    fn give_way(&self, wanted: &Claim) -> bool;
}

pub(crate) struct Admission {
    limits: Limits,
    keys: RandomState,
    /// All that is held of each limit, debts included. It can be read without the lock.
    used: [AtomicUsize; TABLE.len()],
    /// How many claims of bytes wait, or are debts.
    unmet_bytes: AtomicUsize,
    state: Mutex<State>,
    /// Oldest first.
    orphans: Mutex<Vec<Weak<dyn GiveWay>>>,
}

struct State {
    ledger: Ledger,
    /// In order of arrival, which is also the order of their numbers.
    line: VecDeque<Waiter>,
    arrivals: u64,
}

struct Waiter {
    number: u64,
    claim: Claim,
    is_granted: bool,
    waker: Option<Waker>,
}

/// A claim that has been granted, until this is dropped.
pub(crate) struct Lease {
    admission: Arc<Admission>,
    claim: Claim,
    is_debt: bool,
}

/// A place in the line, which becomes a lease. Dropping it leaves the line.
struct Waiting {
    admission: Arc<Admission>,
    number: u64,
}

impl Admission {
    pub fn new(limits: Limits) -> Arc<Admission> {
        let state = State { ledger: Ledger::new(limits), line: VecDeque::new(), arrivals: 0 };
        Arc::new(Admission {
            limits,
            keys: RandomState::new(),
            used: [const { AtomicUsize::new(0) }; TABLE.len()],
            unmet_bytes: AtomicUsize::new(0),
            state: Mutex::new(state),
            orphans: Mutex::default(),
        })
    }

    /// A number that stands for `name` in this instance, and that no client can predict.
    pub fn number_for(&self, name: impl Hash) -> u64 {
        self.keys.hash_one(name)
    }

    #[inline]
    pub fn used(&self, limit: Limit) -> usize {
        self.used[limit as usize].load(SeqCst)
    }

    /// Whether anyone waits for bytes, or holds more than their share.
    pub fn is_short_of_bytes(&self) -> bool {
        self.unmet_bytes.load(SeqCst) > 0
    }

    pub fn held_by(&self, limit: Limit, client: Option<u64>) -> usize {
        lock(&self.state).ledger.held_by(limit, client)
    }

    /// The refusal of a request for which `limit` leaves no room.
    #[cold]
    pub fn busy(&self, limit: Limit) -> Fault {
        let what = "the server is busy, or this client has used its share; try again soon";
        Fault::new(FaultKind::Busy, self.limits.exceeded(what, limit))
    }

    /// A lease, if there is room without anything giving way.
    pub fn try_take(self: &Arc<Self>, claim: Claim) -> Option<Lease> {
        let mut state = lock(&self.state);
        state.ledger.fits(&claim).then(|| self.grant(&mut state, claim, false))
    }

    /// A lease, or the refusal that names the limit.
    pub fn take(self: &Arc<Self>, claim: Claim) -> Result<Lease, Fault> {
        loop {
            match self.try_take(claim) {
                Some(lease) => return Ok(lease),
                None if self.cancel_an_orphan(&claim) => {}
                None => return Err(self.busy(claim.limit)),
            }
        }
    }

    /// Refuses a request whose reply cannot wait, unless its client has room for `bytes`. The
    /// transport counts them if it turns out to hold them.
    pub fn require_reply_room(self: &Arc<Self>, holder: Holder, bytes: usize) -> Result<(), Fault> {
        if bytes > LIGHT_REPLY {
            self.take(holder.bytes(Kind::Reply, bytes))?;
        }
        Ok(())
    }

    /// A lease on what is held already. If it does not fit, it is a debt.
    pub fn charge(self: &Arc<Self>, claim: Claim) -> Lease {
        let mut state = lock(&self.state);
        let is_debt = !state.ledger.fits(&claim);
        self.grant(&mut state, claim, is_debt)
    }

    /// Like [`charge`](Admission::charge), for what can still be refused. Requests that all found
    /// room before the first made its reply would otherwise add to the debt without bound.
    pub fn charge_or_refuse(self: &Arc<Self>, claim: Claim) -> Result<Lease, Fault> {
        let is_refused = lock(&self.state).ledger.is_deep_in_debt(&claim);
        if is_refused { Err(self.busy(claim.limit)) } else { Ok(self.charge(claim)) }
    }

    /// A lease in place of one whose holder has been told to give it up. It is never a debt, which
    /// would leave that place free for yet another, and hide how much its new holder has.
    pub fn take_over(self: &Arc<Self>, claim: Claim) -> Lease {
        self.grant(&mut lock(&self.state), claim, false)
    }

    /// Joins the line for a claim that [`take`](Admission::take) has refused.
    fn wait(self: &Arc<Self>, claim: Claim) -> Waiting {
        let mut state = lock(&self.state);
        state.arrivals += 1;
        let number = state.arrivals;
        // Something may have been given back since the refusal.
        let is_granted = state.ledger.fits(&claim);
        if is_granted {
            self.count(&mut state.ledger, &claim, false);
        }
        state.line.push_back(Waiter { number, claim, is_granted, waker: None });
        self.note_unmet(&claim, AtomicUsize::fetch_add);
        Waiting { admission: self.clone(), number }
    }

    pub fn adopt_orphan(&self, orphan: Weak<dyn GiveWay>) {
        let mut orphans = lock(&self.orphans);
        orphans.retain(|other| other.strong_count() > 0);
        orphans.push(orphan);
    }

    /// Whether work that `owner` has left behind should end for `wanted`.
    pub fn gives_way(&self, owner: Holder, wanted: &Claim) -> bool {
        lock(&self.state).ledger.gives_way(owner, wanted)
    }

    fn cancel_an_orphan(&self, wanted: &Claim) -> bool {
        // Cancelling runs destructors, so no lock may be held.
        let orphans = lock(&self.orphans).clone();
        orphans.iter().filter_map(Weak::upgrade).any(|orphan| orphan.give_way(wanted))
    }

    fn count(&self, ledger: &mut Ledger, claim: &Claim, is_debt: bool) {
        ledger.add(claim, is_debt);
        self.used[claim.limit as usize].fetch_add(claim.amount, SeqCst);
    }

    fn note_unmet(
        &self,
        claim: &Claim,
        change: fn(&AtomicUsize, usize, std::sync::atomic::Ordering) -> usize,
    ) {
        if claim.limit == Limit::BufferedBytes {
            change(&self.unmet_bytes, 1, SeqCst);
        }
    }

    fn grant(self: &Arc<Self>, state: &mut State, claim: Claim, is_debt: bool) -> Lease {
        self.count(&mut state.ledger, &claim, is_debt);
        if is_debt {
            self.note_unmet(&claim, AtomicUsize::fetch_add);
        }
        Lease { admission: self.clone(), claim, is_debt }
    }

    /// Takes a claim back, and grants those in the line that fit now.
    fn release(&self, claim: &Claim, is_debt: bool) {
        let mut state = lock(&self.state);
        let State { ledger, line, .. } = &mut *state;
        ledger.remove(claim, is_debt);
        self.used[claim.limit as usize].fetch_sub(claim.amount, SeqCst);
        let mut granted = Vec::new();
        for waiter in line.iter_mut().filter(|it| !it.is_granted && it.claim.limit == claim.limit) {
            if ledger.fits(&waiter.claim) {
                self.count(ledger, &waiter.claim, false);
                waiter.is_granted = true;
                granted.extend(waiter.waker.take());
            }
        }
        drop(state);
        granted.into_iter().for_each(Waker::wake);
    }

    /// Whether nothing at all is held or awaited.
    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        let state = lock(&self.state);
        let is_zero = |count: &AtomicUsize| count.load(SeqCst) == 0;
        state.ledger.is_empty()
            && state.line.is_empty()
            && self.used.iter().chain([&self.unmet_bytes]).all(is_zero)
    }
}

impl Lease {
    pub fn amount(&self) -> usize {
        self.claim.amount
    }

    /// The same claim charged anew, so that a debt ends if there is room by now.
    pub fn recharged(self) -> Lease {
        let (admission, claim) = (self.admission.clone(), self.claim);
        drop(self);
        admission.charge(claim)
    }

    /// Whether someone waits for what it holds, other than those who hold more themselves.
    pub fn is_wanted(&self) -> bool {
        let State { ledger, line, .. } = &*lock(&self.admission.state);
        line.iter().any(|it| !it.is_granted && ledger.yields_to(&self.claim, &it.claim))
    }

    /// Whether, as work left behind, it should end for `wanted`.
    pub fn gives_way(&self, wanted: &Claim) -> bool {
        self.claim.limit == wanted.limit && self.admission.gives_way(self.claim.holder, wanted)
    }

    /// Whether, as work left behind, it should end for its client's debt or for anyone who waits.
    pub fn is_in_the_way(&self) -> bool {
        let (State { ledger, line, .. }, own) = (&*lock(&self.admission.state), &self.claim);
        let mut waiting = line.iter().filter(|it| !it.is_granted && it.claim.limit == own.limit);
        ledger.is_in_debt(own) || waiting.any(|it| ledger.gives_way(own.holder, &it.claim))
    }

    /// Whether it went past its holder's share.
    pub fn is_debt(&self) -> bool {
        self.is_debt
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.is_debt {
            self.admission.note_unmet(&self.claim, AtomicUsize::fetch_sub);
        }
        self.admission.release(&self.claim, self.is_debt);
    }
}

impl Waiting {
    /// Leaves the line if `leaves` says so of this waiter, with the lease if it was granted.
    fn leave_if(&self, leaves: impl FnOnce(&mut Waiter) -> bool) -> Option<Lease> {
        let line = &mut lock(&self.admission.state).line;
        let index = line.binary_search_by_key(&self.number, |waiter| waiter.number).ok()?;
        let Waiter { claim, is_granted, .. } =
            leaves(&mut line[index]).then(|| line.remove(index))??;
        self.admission.note_unmet(&claim, AtomicUsize::fetch_sub);
        is_granted.then(|| Lease { admission: self.admission.clone(), claim, is_debt: false })
    }
}

impl Future for Waiting {
    type Output = Lease;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Lease> {
        let lease = self.leave_if(|waiter| {
            waiter.waker = Some(cx.waker().clone());
            waiter.is_granted
        });
        lease.map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.leave_if(|_| true);
    }
}

/// A lease that is asked for when it is first polled for, and waited for if need be.
#[derive(Default)]
pub(crate) struct Wanted(Option<Waiting>);

impl Wanted {
    pub fn poll(
        &mut self,
        admission: &Arc<Admission>,
        claim: Claim,
        cx: &mut Context<'_>,
    ) -> Poll<Lease> {
        let waiting = match &mut self.0 {
            Some(waiting) => waiting,
            None => match admission.take(claim) {
                Ok(lease) => return Poll::Ready(lease),
                Err(_) => self.0.insert(admission.wait(claim)),
            },
        };
        let lease = std::task::ready!(Pin::new(waiting).poll(cx));
        self.0 = None;
        Poll::Ready(lease)
    }
}
