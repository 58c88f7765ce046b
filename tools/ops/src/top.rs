//! The best few items of a stream that is too long to keep and sort.

/// The items with the highest ranks, highest first. Equal ranks keep their order of arrival.
pub struct Top<T> {
    limit: usize,
    ranked: Vec<(u64, T)>,
}

impl<T> Top<T> {
    pub const fn new(limit: usize) -> Self {
        Self { limit, ranked: Vec::new() }
    }

    /// Offers an item, which is only built if it is kept.
    pub fn offer(&mut self, rank: u64, build: impl FnOnce() -> T) {
        let place = self.ranked.partition_point(|(kept, _)| *kept >= rank);
        if place < self.limit {
            self.ranked.truncate(self.limit - 1);
            self.ranked.insert(place, (rank, build()));
        }
    }

    pub fn into_items(self) -> impl Iterator<Item = T> {
        self.ranked.into_iter().map(|(_, item)| item)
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
            assert_eq!(top.into_items().collect::<Vec<_>>(), all);
        }
    }
}
