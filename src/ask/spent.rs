//! This instance's record of the request states that have been used.

use std::collections::{HashMap, VecDeque};

/// When a call's questions began, and a hash of its random key.
pub(super) type Mark = (u64, u64);

/// It is bounded and fails closed: forgetting a caller's mark also refuses each of that caller's
/// states that is as old.
///
/// A mark is forgotten only to make room, never because of its age alone. A clock that jumps ahead
/// and back would otherwise make spent states fresh again, or fresh ones look forgotten.
#[derive(Default)]
pub(super) struct Spent {
    callers: HashMap<u64, Marks>,
    count: usize,
    /// The floor of every caller who has no marks.
    floor: Mark,
}

#[derive(Default)]
struct Marks {
    /// Sorted, and all above `floor`.
    marks: VecDeque<Mark>,
    floor: Mark,
}

impl Marks {
    /// Forgets the oldest marks.
    fn forget(&mut self, count: usize) -> usize {
        self.floor = self.marks.drain(..count).next_back().unwrap_or(self.floor);
        count
    }
}

impl Spent {
    pub fn is_unspent(&self, caller: u64, mark: Mark) -> bool {
        match self.callers.get(&caller) {
            Some(own) => mark > own.floor && own.marks.binary_search(&mark).is_err(),
            None => mark > self.floor,
        }
    }

    /// Records `mark` if it is unspent, and keeps at most `most` marks. States that began before
    /// `expired` no longer open.
    pub fn spend(&mut self, caller: u64, mark: Mark, expired: u64, most: usize) -> bool {
        if !self.is_unspent(caller, mark) {
            return false;
        }
        let own =
            self.callers.entry(caller).or_insert(Marks { floor: self.floor, ..Marks::default() });
        own.marks.insert(own.marks.partition_point(|&other| other < mark), mark);
        self.count += 1;
        if self.count > most {
            self.make_room(expired, most);
        }
        true
    }

    /// Expired marks go first. If that frees too little, so do the oldest of whoever has the most,
    /// so that one caller cannot have another's open questions refused.
    fn make_room(&mut self, expired: u64, most: usize) {
        for own in self.callers.values_mut() {
            self.count -= own.forget(own.marks.partition_point(|&(started, _)| started < expired));
        }
        let excess = self.count.saturating_sub(most - most / 64);
        if let Some(busiest) = self.callers.values_mut().max_by_key(|own| own.marks.len()) {
            self.count -= busiest.forget(excess.min(busiest.marks.len()));
        }
        self.callers.retain(|_, own| {
            if own.marks.is_empty() {
                self.floor = self.floor.max(own.floor);
            }
            own.marks.shrink_to(2 * own.marks.len());
            !own.marks.is_empty()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::Spent;

    #[test]
    fn a_full_record_never_lets_a_mark_be_spent_twice() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut spent, mut seen) = (Spent::default(), std::collections::HashSet::new());
        for time in 0..5000 {
            let (caller, mark) = (random.u64(..3), (time / 4 + random.u64(..8), random.u64(1..6)));
            if spent.spend(caller, mark, (time / 4).saturating_sub(random.u64(..40)), 64) {
                assert!(seen.insert((caller, mark)), "{mark:?} was spent twice");
            }
            assert!(spent.callers.values().map(|own| own.marks.len()).sum::<usize>() <= 64);
        }
        assert!(seen.len() > 2000, "a full record still takes new marks");
    }

    #[test]
    fn a_caller_who_fills_the_record_costs_nobody_else_a_question() {
        let mut spent = Spent::default();
        assert!(spent.spend(1, (5, 1), 0, 64));
        assert!((10..1000).all(|time| spent.spend(2, (time, 1), 0, 64)));
        assert!(spent.is_unspent(1, (6, 1)) && spent.is_unspent(3, (6, 1)));
        assert!(!spent.is_unspent(1, (5, 1)) && !spent.is_unspent(2, (10, 1)));
    }
}
