//! The verbs that need no cluster, run as a user runs them.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod budgets;
mod checks;
mod help;
mod homework;
mod ignoring;
mod preview;
mod simulate;
mod warnings;
mod windows;

use std::fs::{self, File};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// Two seats a node, at 1 an hour, warmed for half an hour.
const POOL: &str = "\
apiVersion: schoolbell.dev/v1alpha1
kind: GpuPool
metadata: {name: teaching}
spec:
  nodeGroups:
    - name: t4
      nodeSelector: {cloud.example/group: t4}
      node: {gpuModel: T4, gpus: 1, gpuMemory: 16Gi, cpu: '8', memory: 30Gi}
      maxNodes: 10
      pricePerHour: 1
      scaling: {mode: Placeholder}
  profiles:
    - {name: light, mode: TimeSlice, seatsPerGpu: 2}
    - {name: whole, mode: Exclusive}
  timing: {lead: 30m}
";

/// Two Mondays, in a zone that is then eight hours behind UTC.
const VISION: &str = "\
apiVersion: schoolbell.dev/v1alpha1
kind: CourseSchedule
metadata: {name: vision, namespace: cs}
spec:
  seats: 10
  timeZone: America/Los_Angeles
  term: {start: 2027-01-11, end: 2027-01-22}
  meetings:
    - days: [Mon]
      start: '10:00'
      end: '12:00'
";

const CALENDAR: &str = "\
BEGIN:VCALENDAR
BEGIN:VEVENT
SUMMARY:Lab
DTSTART:20270112T090000
DURATION:PT1H
RRULE:FREQ=WEEKLY;COUNT=2
END:VEVENT
BEGIN:VEVENT
SUMMARY:=Exam
DTSTART:20270121T170000Z
DURATION:PT2H
END:VEVENT
END:VCALENDAR
";

/// A course that takes labs and a larger exam from the calendar at `source`.
fn course_with_calendar(source: &str) -> String {
    let (head, _) = VISION.split_once("  meetings:").unwrap();
    format!(
        "{head}  calendar:\n    {source}\n    events: [{{match: exam, seats: 4, profile: whole}}, {{match: lab}}]\n"
    )
}

fn together(documents: &[&str]) -> String {
    documents.join("---\n")
}

/// A working folder for the plugin.
struct Folder(TempDir);

#[derive(Debug, PartialEq)]
struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap()).with("stdin", "")
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Runs the plugin, with the file `stdin` as its standard input.
    fn run(&self, arguments: &str) -> Outcome {
        let output = Command::new(env!("CARGO_BIN_EXE_kubectl-schoolbell"))
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .env("NO_COLOR", "1")
            .stdin(File::open(self.0.path().join("stdin")).unwrap())
            .output()
            .unwrap();
        Outcome {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Outcome {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in {self:?}"))
    }
}

fn plan(documents: &[&str], flags: &str) -> Outcome {
    let folder = Folder::new().with("term.yaml", together(documents));
    folder.run(format!("plan -f term.yaml {flags}").trim_end())
}
