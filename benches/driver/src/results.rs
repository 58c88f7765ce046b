//! What a run found, as it is saved, and the ratios and verdicts that follow from it.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub machine: String,
    pub rounds: usize,
    pub millis: u64,
    pub rows: Vec<Outcome>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Target {
    /// The best peer costs at least this many times as much.
    BeatsPeers(f64),
    /// mcplet costs at most this many times the floor.
    NearFloor(f64),
    AtMost(f64),
}

/// One row's results. Less is better in every row.
#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub id: String,
    pub group: String,
    pub title: String,
    pub unit: String,
    /// Meeting any one of them is enough.
    pub targets: Vec<Target>,
    /// Each server's figure in each round.
    pub samples: Vec<(String, Vec<f64>)>,
}

/// Whether a column is a baseline rather than a rival.
pub fn is_floor(name: &str) -> bool {
    name.starts_with("floor") || name == "anonymous"
}

impl Outcome {
    pub fn medians(&self) -> impl Iterator<Item = (&str, f64)> {
        self.samples.iter().map(|(name, samples)| (name.as_str(), median(samples)))
    }

    /// The least median among the servers that `wanted` picks.
    pub fn best(&self, wanted: impl Fn(&str) -> bool) -> Option<f64> {
        self.medians()
            .filter(|(name, _)| wanted(name))
            .map(|(_, value)| value)
            .min_by(f64::total_cmp)
    }

    pub fn ours(&self) -> Option<f64> {
        self.best(|name| name == "mcplet")
    }

    /// How many times mcplet's figure the best peer's is.
    pub fn lead(&self) -> Option<f64> {
        Some(self.best(|name| name != "mcplet" && !is_floor(name))? / self.ours()?)
    }

    /// How many times the floor's time mcplet's is. The floor keeps nothing, so memory has none.
    pub fn over_floor(&self) -> Option<f64> {
        Some(self.ours()? / self.best(is_floor)?).filter(|_| self.unit != "KiB")
    }

    /// Each target in words, and whether it is met; `None` if a server that it needs did not run.
    pub fn verdicts(&self) -> impl Iterator<Item = (String, Option<bool>)> {
        self.targets.iter().map(|&target| match target {
            Target::BeatsPeers(least) => {
                (format!("lead ≥ {least}"), self.lead().map(|lead| lead >= least))
            }
            Target::NearFloor(most) => {
                (format!("over floor ≤ {most}"), self.over_floor().map(|over| over <= most))
            }
            Target::AtMost(most) => {
                (format!("≤ {} {}", figure(most), self.unit), self.ours().map(|ours| ours <= most))
            }
        })
    }

    /// `None` if it has no target that could be judged.
    pub fn is_met(&self) -> Option<bool> {
        self.verdicts().filter_map(|(_, met)| met).reduce(|any, met| any || met)
    }

    /// The targets and the verdict, on one line.
    pub fn verdict(&self) -> String {
        let targets = self.verdicts().map(|(target, _)| target).collect::<Vec<_>>().join(", or ");
        match self.is_met() {
            _ if targets.is_empty() => targets,
            Some(true) => targets + ": met",
            Some(false) => targets + ": MISSED",
            None => targets + ": not judged",
        }
    }
}

pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

/// A number to about three digits, or a whole one with commas.
pub fn figure(value: f64) -> String {
    if value < 100.0 && value.fract() != 0.0 {
        return format!("{value:.*}", if value < 10.0 { 2 } else { 1 });
    }
    let mut digits = format!("{value:.0}");
    for at in (1..=(digits.len() - 1) / 3).map(|group| digits.len() - 3 * group).collect::<Vec<_>>()
    {
        digits.insert(at, ',');
    }
    digits
}

/// A ratio, or nothing.
pub fn times(ratio: Option<f64>) -> String {
    ratio.map(|ratio| format!("{ratio:.2}×")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_are_judged_on_medians_against_the_best_peer() {
        let samples = [
            ("mcplet", vec![2.0, 90.0, 1.0]),
            ("floor", vec![1.0]),
            ("slow", vec![50.0]),
            ("fast", vec![4.0]),
        ];
        let outcome = Outcome {
            id: String::new(),
            group: String::new(),
            title: String::new(),
            unit: String::new(),
            targets: vec![
                Target::BeatsPeers(2.0),
                Target::BeatsPeers(2.5),
                Target::NearFloor(1.4),
                Target::AtMost(2.0),
            ],
            samples: samples.map(|(name, samples)| (name.into(), samples)).into(),
        };
        let met: Vec<_> = outcome.verdicts().map(|(_, met)| met).collect();
        assert_eq!(met, [true, false, false, true].map(Some));
        assert_eq!(outcome.is_met(), Some(true));
    }

    #[test]
    fn figures_are_short_and_grouped() {
        assert_eq!(
            [0.314, 17.34, 184.2, 1000.0, 1_234_567.0].map(figure),
            ["0.31", "17.3", "184", "1,000", "1,234,567"]
        );
    }
}
