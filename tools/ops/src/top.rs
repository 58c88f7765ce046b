//! The program's one way to sort: keep the best few of a stream, in memory that does not grow.

/// The items with the highest ranks, highest first. Equal ranks keep their order of arrival.
pub struct Top<T> {
    limit: usize,
    /// As long as `items`, and descending.
    ranks: Vec<u64>,
    items: Vec<T>,
    /// How many items were offered, kept or not.
    pub offered: usize,
}

impl<T> Top<T> {
    pub const fn new(limit: usize) -> Self {
        Self { limit, ranks: Vec::new(), items: Vec::new(), offered: 0 }
    }

    /// Offers an item, which is only built if it is kept.
    pub fn offer(&mut self, rank: u64, build: impl FnOnce() -> T) {
        self.offered += 1;
        let place = self.ranks.partition_point(|&kept| kept >= rank);
        if place < self.limit {
            self.ranks.truncate(self.limit - 1);
            self.items.truncate(self.limit - 1);
            self.ranks.insert(place, rank);
            self.items.insert(place, build());
        }
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for limit in 0..40 {
            let mut all: Vec<(u64, usize)> = (0..30).map(|at| (random.u64(..9), at)).collect();
            let mut top = Top::new(limit);
            all.iter().for_each(|&item| top.offer(item.0, || item));
            all.sort_by_key(|item| std::cmp::Reverse(item.0));
            all.truncate(limit);
            assert_eq!((top.offered, top.items()), (30, &all[..]));
        }
    }
}
