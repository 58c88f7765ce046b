//! The record of request states that have been used.

use std::collections::VecDeque;

/// When a call's questions began, and a hash of its random key.
type Mark = (u64, u64);

/// It is bounded and fails closed: forgetting a mark also refuses every state as old as that one.
#[derive(Default)]
pub(super) struct Spent {
    /// Sorted, and all above `floor`.
    marks: VecDeque<Mark>,
    floor: Mark,
}

impl Spent {
    /// Where an unspent mark belongs.
    fn place(&self, mark: Mark) -> Option<usize> {
        self.marks.binary_search(&mark).err().filter(|_| mark > self.floor)
    }

    pub fn is_unspent(&self, mark: Mark) -> bool {
        self.place(mark).is_some()
    }

    /// Records `mark` if it is unspent. Keeps at most `most` marks, none from before `expired`.
    pub fn spend(&mut self, mark: Mark, expired: u64, most: usize) -> bool {
        let Some(place) = self.place(mark) else { return false };
        self.marks.insert(place, mark);
        while let Some(&oldest) = self.marks.front()
            && (oldest.0 < expired || self.marks.len() >= most)
        {
            self.floor = oldest;
            self.marks.pop_front();
        }
        true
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
            let mark = (time / 4 + random.u64(..8), random.u64(1..6));
            if spent.spend(mark, 0, 64) {
                assert!(seen.insert(mark), "{mark:?} was spent twice");
            }
            assert!(spent.marks.len() <= 64);
        }
        assert!(seen.len() > 2000, "a full record still takes new marks");
    }
}
