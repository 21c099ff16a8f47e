use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use jiff::SignedDuration;
use schoolbell_simulator::{Conditions, Policy, read_length};
use schoolbell_timetable::Zone;

use crate::course_windows::Exports;
use crate::when::When;

const ALL: &str = "all";

#[derive(Debug, clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// Files, folders, or `-` for standard input. Objects of other kinds are passed over
    #[arg(short, long = "filename", value_name = "PATH", required = true, num_args = 1..)]
    pub files: Vec<PathBuf>,

    /// The start, as a date or RFC 3339 time
    #[arg(long, value_name = "T")]
    pub from: When,

    /// The end. A date means the midnight that begins it
    #[arg(long, value_name = "T")]
    pub to: When,

    /// What runs the pools. Repeat it, or give `all`, to compare
    #[arg(long, default_value = "schoolbell", value_parser = policy_names(), value_delimiter = ',', ignore_case = true)]
    policy: Vec<String>,

    /// A CSV file with the columns `job,budget,profile,arrival,gpus,duration,min_runtime`
    #[arg(long, value_name = "FILE")]
    pub jobs: Option<PathBuf>,

    /// A CSV file of notebooks outside class, with the columns `course,user,arrival,duration`
    #[arg(long, value_name = "FILE")]
    pub sessions: Option<PathBuf>,

    /// The time from the bell over which a class's students come
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    arrivals: SignedDuration,

    /// The fraction of seats whose students come
    #[arg(long, value_name = "FRACTION", default_value_t = 0.8)]
    attendance: f64,

    /// The fraction of students who leave a notebook open for an hour after class
    #[arg(long, value_name = "FRACTION", default_value_t = 0.0)]
    linger: f64,

    /// How long a node takes to come
    #[arg(long, value_name = "DURATION", default_value = "4m", value_parser = duration)]
    boot: SignedDuration,

    /// How long after it is Ready a new node advertises its GPUs
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    driver: SignedDuration,

    /// How long a node takes to pull each image
    #[arg(long, value_name = "DURATION", default_value = "3m", value_parser = duration)]
    pull: SignedDuration,

    /// How long a node's agent takes to cut its GPUs
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    switch: SignedDuration,

    /// How long the autoscaler leaves a node that nothing needs
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    scale_down_delay: SignedDuration,

    /// The most nodes that the cloud has of a node group. May be repeated
    #[arg(long, value_name = "GROUP=N", value_parser = stock, value_delimiter = ',')]
    stock: Vec<(String, u32)>,

    /// Decides who comes, and when
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Write runs.csv and nodes.csv to this folder, or to one in it for each of several policies
    #[arg(long, value_name = "DIR")]
    pub log: Option<PathBuf>,

    /// Also write the report, with plots, as one HTML page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,

    /// The zone of dates [default: the one that most courses have, or UTC]
    #[arg(long, value_name = "ZONE", value_parser = Zone::named)]
    pub time_zone: Option<Zone>,

    #[command(flatten)]
    pub exports: Exports,
}

impl Args {
    pub fn policies(&self) -> Vec<Policy> {
        let is_named = |name: &str| self.policy.iter().any(|it| it.eq_ignore_ascii_case(name));
        let is_wanted = |policy: &Policy| is_named(ALL) || is_named(policy.name());
        Policy::ALL.into_iter().filter(is_wanted).collect()
    }

    pub fn conditions(&self) -> Conditions {
        Conditions {
            attendance: self.attendance,
            linger: self.linger,
            boot: self.boot,
            driver: self.driver,
            pull: self.pull,
            switch: self.switch,
            scale_down_delay: self.scale_down_delay,
            stock: self.stock.iter().cloned().collect(),
            seed: self.seed,
            arrivals_over: self.arrivals,
        }
    }
}

fn policy_names() -> PossibleValuesParser {
    PossibleValuesParser::new(Policy::ALL.map(Policy::name).into_iter().chain([ALL]))
}

fn duration(text: &str) -> Result<SignedDuration, &'static str> {
    let length = read_length(if text == "0" { "0s" } else { text });
    (length.filter(|it| it.subsec_nanos() == 0))
        .ok_or("use whole seconds with a unit, such as 0s, 90s, 4m or 1h30m")
}

fn stock(text: &str) -> Result<(String, u32), &'static str> {
    let read =
        |(group, nodes): (&str, &str)| Some((group.trim().to_owned(), nodes.trim().parse().ok()?));
    (text.split_once('=').and_then(read))
        .ok_or("use a node group and a number of nodes, such as t4=20")
}
