//! A map of inode numbers, in a fraction of the code of the standard library's maps.

/// A prime, since inode numbers come in strides. The largest table has some 40 keys to a bucket.
const BUCKETS: usize = 4_093;

/// A number for each key, which starts as 0.
#[derive(Default)]
pub struct Table {
    buckets: Vec<Vec<(u64, u64)>>,
    keys: usize,
}

impl Table {
    /// The key's number, unless the key is new and the table has `most` keys already.
    pub fn entry(&mut self, key: u64, most: usize) -> Option<&mut u64> {
        while self.buckets.len() < BUCKETS {
            self.buckets.push(Vec::new());
        }
        let bucket = &mut self.buckets[(key % BUCKETS as u64) as usize];
        let index = bucket.iter().position(|entry| entry.0 == key).unwrap_or(bucket.len());
        if index == bucket.len() && self.keys < most {
            bucket.push((key, 0));
            self.keys += 1;
        }
        bucket.get_mut(index).map(|entry| &mut entry.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_of_one_bucket_stay_apart_and_a_full_table_takes_no_new_one() {
        let mut table = Table::default();
        let keys = [0, 1, 2].map(|index| index * BUCKETS as u64);
        *table.entry(keys[0], 2).unwrap() = 7;
        assert_eq!(keys.map(|key| table.entry(key, 2).copied()), [Some(7), Some(0), None]);
    }
}
