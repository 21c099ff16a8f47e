//! Progress of a wait: a bar on a terminal, and anywhere else one line at its end.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Counts up to a known total, on standard error.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(label: impl Into<String>, total: u64) -> Self {
        let template = "  {msg:44} {bar:24.cyan/blue} {pos:>3}/{len:3} {elapsed}";
        let style = ProgressStyle::with_template(template).expect("a valid template");
        let bar = ProgressBar::new(total)
            .with_style(style)
            .with_message(label.into());
        bar.enable_steady_tick(Duration::from_millis(250));
        Self(bar)
    }

    pub fn set(&mut self, done: u64) {
        self.0.set_position(done);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        let bar = &self.0;
        bar.abandon();
        if !std::io::stderr().is_terminal() {
            let total = bar.length().unwrap_or_default();
            eprint!("  {}: {}/{total}", bar.message(), bar.position());
        }
        eprintln!();
    }
}
