//! A sum of money, as a preview gives it.

use schoolbell_crds::convert::price_as_number;
use schoolbell_planner::Money;
use serde::{Serialize, Serializer};

/// Money that is shown to the hundredth.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cost(pub Money);

impl Cost {
    pub fn number(self) -> f64 {
        (price_as_number(self.0) * 100.0).round() / 100.0
    }
}

impl Serialize for Cost {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.number())
    }
}
