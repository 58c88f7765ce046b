//! The arithmetic of shares, with no lock and no waiting.

use std::collections::HashMap;

use crate::buffer::SMALL;
use crate::limits::{Limit, Limits};

/// The part of its share that each holder leaves, as a divisor.
const CLIENT_RESERVE: usize = 8;
const SESSION_RESERVE: usize = 16;
const KIND_RESERVE: usize = 4;
/// The part of `buffered-bytes` that is only for small things, as a divisor.
const FOR_SMALL: usize = 4;

/// Whom something is held for. The numbers are keyed hashes, so nobody can choose another's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Holder {
    /// `None` where the transport has only one client.
    pub client: Option<u64>,
    /// The session, or else the connection. Request ids are unique within it.
    pub session: u64,
}

/// What bytes are held for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Request,
    Reply,
    /// The start of a request that waits for room.
    Queue,
    Question,
    Listen,
    /// Work that goes on after its request has been answered.
    Detached,
}

/// An amount of one limit, for one holder.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Claim {
    pub limit: Limit,
    pub amount: usize,
    pub holder: Holder,
    /// The kind of work, or for a thread the tool.
    kind: Option<u64>,
}

impl Holder {
    /// One call, connection, listen or task.
    pub fn one(self, limit: Limit) -> Claim {
        Claim { limit, amount: 1, holder: self, kind: None }
    }

    /// One thread for the tool at the address `tool`.
    pub fn thread(self, limit: Limit, tool: usize) -> Claim {
        Claim { kind: Some(tool as u64), ..self.one(limit) }
    }

    pub fn bytes(self, kind: Kind, amount: usize) -> Claim {
        Claim { limit: Limit::BufferedBytes, amount, holder: self, kind: Some(kind as u64) }
    }
}

/// A limit, and whether this is its part for small things.
type Pool = (Limit, bool);

/// Something whose holdings are added up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Account {
    Server,
    Client(Option<u64>),
    Session(Option<u64>, u64),
    Kind(Option<u64>, u64),
    Debt(Option<u64>),
}

impl Claim {
    fn pool(&self) -> Pool {
        (self.limit, self.limit == Limit::BufferedBytes && self.amount <= SMALL)
    }

    fn accounts(&self, is_debt: bool) -> impl Iterator<Item = Account> {
        let Holder { client, session } = self.holder;
        let kind = self.kind.map(|kind| Account::Kind(client, kind));
        let granted = [Account::Server, Account::Client(client), Account::Session(client, session)];
        let granted = granted.into_iter().chain(kind).filter(move |_| !is_debt);
        granted.chain(is_debt.then_some(Account::Debt(client)))
    }
}

pub(super) struct Ledger {
    limits: Limits,
    /// An account that holds nothing has no entry.
    held: HashMap<(Pool, Account), usize>,
}

/// How much of `free` a holder of `held` may take, if it leaves one part in `reserve` of the two.
fn share(held: usize, free: usize, reserve: usize) -> usize {
    free.saturating_sub(held.saturating_add(free) / reserve)
}

impl Ledger {
    pub fn new(limits: Limits) -> Ledger {
        Ledger { limits, held: HashMap::new() }
    }

    fn get(&self, pool: Pool, account: Account) -> usize {
        self.held.get(&(pool, account)).copied().unwrap_or(0)
    }

    fn size(&self, (limit, is_small): Pool) -> usize {
        let all = self.limits.get(limit);
        match limit {
            Limit::BufferedBytes if is_small => all / FOR_SMALL,
            Limit::BufferedBytes => all - all / FOR_SMALL,
            _ => all,
        }
    }

    /// How much of a limit that counts things, not bytes, a client has been granted.
    pub fn held_by(&self, limit: Limit, client: Option<u64>) -> usize {
        self.get((limit, false), Account::Client(client))
    }

    /// Whether the client of `claim` owes more than half of its pool, and more than a few replies
    /// of the claim's own size. Large requests that take turns run up that much in passing.
    pub fn is_deep_in_debt(&self, claim: &Claim) -> bool {
        let most = (self.size(claim.pool()) / 2).max(claim.amount.saturating_mul(4));
        self.get(claim.pool(), Account::Debt(claim.holder.client)) > most
    }

    /// Whether `held` should make way for `wanted`: they draw on one pool, and `wanted` is for a
    /// client that holds no more, or within a client for a kind of work that holds no more.
    pub fn yields_to(&self, held: &Claim, wanted: &Claim) -> bool {
        let holdings = |claim: &Claim| {
            let (client, get) = (claim.holder.client, |account| self.get(claim.pool(), account));
            let of_kind = claim.kind.map(|kind| get(Account::Kind(client, kind)));
            (get(Account::Client(client)) + get(Account::Debt(client)), of_kind)
        };
        held.pool() == wanted.pool() && holdings(wanted) <= holdings(held)
    }

    /// Whether work that `owner` has left behind should end for `wanted`. A client's own always
    /// does. One that holds more than all the others together has run into its own share, and takes
    /// nothing from them.
    pub fn gives_way(&self, owner: Holder, wanted: &Claim) -> bool {
        let (client, held) = (wanted.holder.client, |account| self.get(wanted.pool(), account));
        let own = held(Account::Client(client));
        let others = held(Account::Server).saturating_sub(own);
        owner.client == client
            || (held(Account::Client(owner.client)) > 0
                && own + held(Account::Debt(client)) <= others)
    }

    /// Whether the client of `claim` owes anything in its pool.
    pub fn is_in_debt(&self, claim: &Claim) -> bool {
        self.get(claim.pool(), Account::Debt(claim.holder.client)) > 0
    }

    pub fn fits(&self, claim: &Claim) -> bool {
        let (pool, Holder { client, session }) = (claim.pool(), claim.holder);
        let held = |account| self.get(pool, account);
        let (own, debt) = (held(Account::Client(client)), held(Account::Debt(client)));
        let free = self.size(pool).saturating_sub(held(Account::Server));
        let for_client = if client.is_some() { share(own, free, CLIENT_RESERVE) } else { free };
        let for_client = for_client.saturating_sub(debt);
        let for_session = match client {
            Some(_) => share(held(Account::Session(client, session)), for_client, SESSION_RESERVE),
            None => for_client,
        };
        let of_kind = claim.kind.map(|kind| held(Account::Kind(client, kind)));
        let for_kind = of_kind.map_or(for_client, |held| share(held, for_client, KIND_RESERVE));
        // One request or reply may be larger than any share, or it could never be served.
        let is_first = of_kind == Some(0) && free > 0 && own + debt <= self.size(pool) / 2;
        claim.amount <= for_session.min(for_kind) || is_first
    }

    /// What a claim adds to an account. One that is larger than any share takes only half of the
    /// pool from the other clients, or a single reply could leave them nothing.
    fn amount(&self, claim: &Claim, account: Account) -> usize {
        match account {
            Account::Server => claim.amount.min(self.size(claim.pool()).div_ceil(2)),
            _ => claim.amount,
        }
    }

    pub fn add(&mut self, claim: &Claim, is_debt: bool) {
        for account in claim.accounts(is_debt).filter(|_| claim.amount > 0) {
            let amount = self.amount(claim, account);
            *self.held.entry((claim.pool(), account)).or_default() += amount;
        }
    }

    pub fn remove(&mut self, claim: &Claim, is_debt: bool) {
        for key in claim.accounts(is_debt).map(|account| (claim.pool(), account)) {
            let amount = self.amount(claim, key.1);
            match self.held.get_mut(&key) {
                Some(held) if *held > amount => *held -= amount,
                _ => drop(self.held.remove(&key)),
            }
        }
        if self.held.capacity() > 64 + 8 * self.held.len() {
            self.held.shrink_to(2 * self.held.len());
        }
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn client(client: u64, session: u64) -> Holder {
        Holder { client: Some(client), session }
    }

    /// How many of the claims, made in turn, are granted.
    fn grant(ledger: &mut Ledger, claim: impl Fn(u64) -> Claim) -> usize {
        let granted =
            |claim: &Claim| ledger.fits(claim).then(|| ledger.add(claim, false)).is_some();
        (0..10_000).map(claim).take_while(granted).count()
    }

    #[test]
    fn each_holder_leaves_a_reserve_and_the_only_client_leaves_none() {
        let ledger = &mut Ledger::new(Limits::DEFAULT);
        assert_eq!(grant(ledger, |_| client(1, 1).one(Limit::Calls)), 210);
        assert_eq!(grant(ledger, |session| client(1, 2 + session).one(Limit::Calls)), 14);
        assert_eq!(grant(ledger, |session| client(2, session).one(Limit::Calls)), 28);
        let alone = &mut Ledger::new(Limits::DEFAULT);
        assert_eq!(grant(alone, |_| Holder::default().one(Limit::Calls)), 256);
        assert_eq!(grant(alone, |_| Holder::default().thread(Limit::BlockingThreads, 1)), 12);
        assert_eq!(grant(alone, |_| Holder::default().thread(Limit::BlockingThreads, 2)), 3);
    }

    #[test]
    fn a_client_with_all_it_can_get_of_every_kind_leaves_room_for_heavy_work() {
        let ledger = &mut Ledger::new(Limits::DEFAULT);
        for size in [8 << 20, 4 << 20, 100_000, 1000] {
            for kind in [Kind::Request, Kind::Reply, Kind::Question, Kind::Detached] {
                grant(ledger, |session| client(1, session).bytes(kind, size));
            }
        }
        for (kind, size) in [(Kind::Request, 4 << 20), (Kind::Reply, 8 << 20), (Kind::Reply, 9000)]
        {
            assert!(!ledger.fits(&client(1, 0).bytes(kind, size)) || size < SMALL);
            assert!(ledger.fits(&client(2, 0).bytes(kind, size)), "{kind:?} of {size}");
        }
    }

    #[test]
    fn a_debt_costs_only_its_own_client_and_ends_when_it_is_repaid() {
        let ledger = &mut Ledger::new(Limits::DEFAULT);
        let (huge, large) = (client(1, 1).bytes(Kind::Reply, 1 << 30), 1 << 20);
        ledger.add(&huge, true);
        assert!(!ledger.fits(&client(1, 2).bytes(Kind::Request, large)));
        assert!(ledger.fits(&client(1, 2).bytes(Kind::Request, 1000)));
        assert!(ledger.fits(&client(2, 1).bytes(Kind::Request, large)));
        ledger.remove(&huge, true);
        assert!(ledger.is_empty());
    }
}
