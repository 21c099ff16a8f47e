//! What a card's name gives away, for a node group whose agents have not reported yet.

/// A model as NVML or a pool spells it.
pub(super) struct CardName<'a>(pub &'a str);

impl CardName<'_> {
    /// A name that says nothing may be that of a card newer than this list, so it gets the benefit.
    pub fn lacks_mig(&self) -> bool {
        if self.has(&["PRO"]) {
            return self
                .numbers(&["", "PRO"])
                .any(|number| (1000..4500).contains(&number));
        }
        self.has(&["GEFORCE", "RTX", "GTX", "QUADRO", "TITAN", "ADA"])
            || self.is_before_turing()
            || self.numbers(&["T", "L"]).next().is_some()
            || self
                .numbers(&["A"])
                .any(|number| ![30, 100, 800].contains(&number))
    }

    pub fn is_before_turing(&self) -> bool {
        let is_turing_gtx = self.numbers(&["", "GTX"]).any(|number| number / 100 == 16);
        self.numbers(&["K", "M", "P", "V", "GP", "GV"])
            .next()
            .is_some()
            || (self.has(&["GTX", "TITAN"]) && !self.has(&["RTX"]) && !is_turing_gtx)
    }

    fn has(&self, brands: &[&str]) -> bool {
        self.after(brands).next().is_some()
    }

    /// The numbers of the cards of these series that it names: `A10G` is 10 of the series `A`.
    fn numbers(&self, series: &[&str]) -> impl Iterator<Item = u32> {
        let number = |rest: &str| {
            let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
            digits.parse().ok()
        };
        self.after(series).filter_map(number)
    }

    /// The rest of each word whose leading letters are one of `heads`.
    fn after(&self, heads: &[&str]) -> impl Iterator<Item = &str> {
        let words = self.0.split(|c: char| !c.is_ascii_alphanumeric());
        words.filter_map(|word| {
            let rest = word.trim_start_matches(|c: char| c.is_ascii_alphabetic());
            let head = word.strip_suffix(rest)?;
            (heads.iter().any(|it| head.eq_ignore_ascii_case(it))).then_some(rest)
        })
    }
}
