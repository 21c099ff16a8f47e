//! `simulate`: its output, its refusals, and the published cases.

use std::fs;

use serde_json::Value;

use crate::{Folder, Outcome, POOL, VISION, together};

const MONDAY: &str = "simulate -f term.yaml --from 2027-01-11 --to 2027-01-12";
const HEADER: &str = "job,budget,profile,arrival,gpus,duration,min_runtime";

fn term() -> Folder {
    Folder::new().with("term.yaml", together(&[POOL, VISION]))
}

fn read(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.0.path().join(name)).unwrap()
}

fn rows(text: &str) -> Vec<Vec<&str>> {
    (text.lines().skip(1).map(|line| line.split(',').collect())).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_table_compares_the_policies() {
    let outcome = term().run(&format!("{MONDAY} --attendance 1 --policy all"));
    assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
    let row = |label: &str| {
        let row = outcome.stdout.lines().find_map(|it| it.strip_prefix(label));
        row.unwrap().split_whitespace().collect::<Vec<_>>()
    };
    assert_eq!(
        row("SIMULATED"),
        ["SCHOOLBELL", "ALWAYS-ON", "REACTIVE", "CRON"]
    );
    // Five nodes: for 30m + 2h + 12m, all day, and for 30m + 2h + 10m.
    let cost = row("Cost");
    assert_eq!([cost[0], cost[1], cost[3]], ["13.50", "120.00", "13.33"]);
    assert_eq!(row("Slowest start"), ["0s", "0s", "4m", "0s"]);
}

#[test]
fn the_logs_agree_with_the_report_and_repeat_for_a_seed() {
    let folder = term().with(
        "jobs.csv",
        format!("{HEADER}\n=job,,whole,60,2,7200,600\nlate,,,86399,1,60,\n"),
    );
    let run = |log: &str| {
        folder.run(&format!(
            "{MONDAY} --jobs jobs.csv --linger 0.5 --seed 7 --policy all -o json --log {log}"
        ))
    };
    let outcome = run("first");
    assert_eq!(outcome, run("second"));
    assert_eq!(outcome.json().as_array().unwrap().len(), 4);
    for report in outcome.json().as_array().unwrap() {
        let file = |log: &str, name: &str| {
            read(
                &folder,
                &format!("{log}/{}/{name}.csv", report["policy"].as_str().unwrap()),
            )
        };
        let (runs, nodes) = (file("first", "runs"), file("first", "nodes"));
        assert_eq!(
            [&runs, &nodes],
            [&file("second", "runs"), &file("second", "nodes")]
        );
        assert!(
            runs.starts_with(
                "job,budget,tier,gpus,arrival,start,end,outcome\n'=job,default,batch,2,60,"
            ),
            "{runs}"
        );
        assert!(nodes.starts_with("node,group,requested,ready,released\nt4-1,t4,"));

        let figure = |cell: &str| cell.parse().unwrap_or(0.0);
        let hours = |from: &str, to: &str| (figure(to) - figure(from)) / 3600.0;
        let paid: f64 = rows(&nodes).iter().map(|it| hours(it[2], it[4])).sum();
        let held: f64 = rows(&runs)
            .iter()
            .map(|it| figure(it[3]) * hours(it[5], it[6]))
            .sum();
        assert!((paid - number(&report["cost"])).abs() < 0.006);
        assert!((held / paid - number(&report["utilisation"])).abs() < 0.0001);
        assert_eq!(
            report["students"],
            runs.matches(",interactive,0.5,").count()
        );
    }
}

#[test]
fn one_policy_is_a_plain_object_or_one_row() {
    let report = term()
        .run(&format!("{MONDAY} --policy cron -o json"))
        .json();
    assert_eq!(
        [&report["policy"], &report["from"]],
        ["cron", "2027-01-11T08:00:00Z"]
    );
    let csv = term().run(&format!("{MONDAY} --policy cron -o csv")).stdout;
    assert!(csv.starts_with("policy,cost,node_hours,"));
    assert_eq!(
        (rows(&csv).len(), &rows(&csv)[0][..2]),
        (1, &["cron", "13.33"][..])
    );
}

#[test]
fn a_job_file_may_be_utf_16_and_its_bad_rows_are_named() {
    let text = format!(
        "\u{feff}{HEADER}\r\nété,,whole,0,1,60,0\r\nbig,,whole,0,11,60,0\r\nété,,whole,0,1,60,0\r\n"
    )
    .replace(',', "\t");
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let outcome = term()
        .with("jobs.txt", bytes)
        .run(&format!("{MONDAY} --jobs jobs.txt"));
    assert_eq!((outcome.status, &*outcome.stdout), (1, ""));
    for message in [
        "jobs.txt, line 3: job \"big\": it asks for 11 GPUs",
        "jobs.txt, line 4: job \"été\": line 2 has that name too",
    ] {
        assert!(outcome.stderr.contains(message), "{outcome:?}");
    }
}

#[test]
fn bad_flags_are_refused() {
    let day = |flags: &str| format!("{MONDAY} {flags}");
    for (arguments, message) in [
        (
            day("--attendance 80"),
            "--attendance is 80, but must be from 0 to 1",
        ),
        (day("--linger -0.1"), "--linger is -0.1"),
        (day("--attendance NaN"), "--attendance is NaN"),
        (
            day("--stock v100=3"),
            "which is no node group; use one of: t4",
        ),
        (day("--stock t4"), "such as t4=20"),
        (day("--boot 4"), "such as 0s, 90s"),
        (day("--pull 2d"), "--pull must be from 0s to 24h"),
        (day("--policy best"), "always-on"),
        (
            MONDAY.replace("2027-01-12", "2027-01-11"),
            "must be after --from",
        ),
        (MONDAY.replace("2027-01-12", "9999-12-31"), "731 days apart"),
    ] {
        let outcome = term().run(&arguments);
        assert!(
            outcome.status == 2 && outcome.stderr.contains(message),
            "{arguments}: {outcome:?}"
        );
    }
}

#[test]
fn manifests_that_cannot_be_simulated_are_refused() {
    let fixed = POOL
        .replace("Placeholder", "None")
        .replace("      maxNodes: 10\n", "");
    for (manifests, message) in [
        (VISION.to_owned(), "there is no GpuPool to simulate"),
        (fixed, "give the group `node` and `maxNodes`"),
        (
            together(&[POOL, &VISION.replace("seats: 10", "seats: ten")]),
            "spec.seats",
        ),
    ] {
        let outcome = Folder::new().with("term.yaml", manifests).run(MONDAY);
        assert!(
            outcome.status == 1 && outcome.stderr.contains(message),
            "{outcome:?}"
        );
    }
}

#[test]
fn what_is_left_out_is_warned_of() {
    let outcome = term()
        .with("jobs.csv", format!("{HEADER}\nlate,,,86400,1,60,\n"))
        .run("simulate -f term.yaml --from 2027-01-11T11:00 --to 2027-01-12 --jobs jobs.csv");
    assert_eq!(outcome.status, 0);
    for message in [
        "before --from are left out: 1",
        "after --to are left out: 1 of 1",
    ] {
        assert!(outcome.stderr.contains(message), "{outcome:?}");
    }
}

#[test]
fn what_would_make_the_figures_mislead_is_warned_of() {
    let run = |folder: Folder, flags: &str| {
        let outcome = folder.run(&format!("{MONDAY} {flags}"));
        assert_eq!(outcome.status, 0, "{outcome:?}");
        outcome.stderr
    };
    assert_eq!(run(term(), "--boot 9m"), "");
    for flag in ["--boot", "--switch"] {
        let warning = run(term(), &format!("{flag} 20m"));
        assert!(
            warning.contains(&format!("{flag} is not under the 10m")),
            "{warning}"
        );
    }
    let priced = read(&term(), "term.yaml");
    let free = term().with(
        "term.yaml",
        priced.replace("pricePerHour", "# pricePerHour"),
    );
    assert!(run(free, "--seed 1").contains("has no pricePerHour"));
}

#[test]
fn the_page_stands_alone() {
    let folder = term().with(
        "jobs.csv",
        format!("{HEADER}\n<script>,,whole,60,2,7200,600\n"),
    );
    let outcome = folder.run("simulate -f term.yaml --from 2027-01-10 --to 2027-01-13 --jobs jobs.csv --policy cron,reactive --html out/page.html");
    assert_eq!(outcome.status, 0, "{outcome:?}");
    let page = read(&folder, "out/page.html");
    // Node-hours and start times, then for each policy two timelines and the budgets.
    assert_eq!(page.matches("<svg").count(), 2 + 2 * 3);
    assert!(page.contains("Mon 11 Jan 12:00"));
    for outside in ["<script", "<link", "src=", "href=", "url(", "NaN"] {
        assert!(!page.contains(outside), "{outside}");
    }
}

/// Runs a published case, for less of its term than its own command does.
fn example(name: &str, flags: &str) -> Outcome {
    let file =
        |path: &str| fs::read(format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let folder = (Folder::new().with("case.yaml", file(&format!("examples/{name}.yaml")))).with(
        "jobs.csv",
        file("operator/simulator/examples/research-lab.csv"),
    );
    let folder = folder.with(
        "sessions.csv",
        file("operator/simulator/examples/teaching-network.csv"),
    );
    let outcome = folder.run(&format!("simulate -f case.yaml -o json {flags}"));
    assert_eq!(outcome.status, 0, "{outcome:?}");
    outcome
}

#[test]
fn the_teaching_network_is_seated_at_once_for_less_than_cron() {
    let reports = example(
        "teaching-network",
        "--from 2027-02-01 --to 2027-02-03 --policy all",
    )
    .json();
    let [schoolbell, always_on, reactive, cron] = [0, 1, 2, 3].map(|index| &reports[index]);
    assert_eq!(
        [
            &schoolbell["seatsMissed"],
            &schoolbell["startSeconds"]["p95"]
        ],
        [0, 0]
    );
    assert!(number(&reactive["startSeconds"]["p95"]) > 180.0);
    assert!(number(&schoolbell["cost"]) < number(&cron["cost"]));
    assert!(number(&cron["cost"]) < number(&always_on["cost"]));
}

#[test]
fn the_teaching_networks_homework_costs_no_class_a_seat() {
    let flags =
        "--sessions sessions.csv --from 2027-02-01 --to 2027-03-02 --policy schoolbell,reactive";
    let reports = example("teaching-network", flags).json();
    let [report, reactive] = [&reports[0], &reports[1]];
    assert_eq!(
        [
            &report["startSeconds"]["max"],
            &report["homeworkNeverStarted"]
        ],
        [0, 0]
    );
    assert!(number(&report["homeworkAtOnce"]) > number(&reactive["homeworkAtOnce"]));
}

#[test]
fn the_workshop_is_seated_even_on_20_gpus() {
    for stock in [25, 20] {
        let flags = format!(
            "--from 2027-03-10 --to 2027-03-11 --attendance 1 --stock t4={stock} --policy schoolbell,cron"
        );
        let reports = example("workshop", &flags).json();
        assert_eq!(
            [&reports[0]["students"], &reports[0]["seatsMissed"]],
            [100, 0]
        );
        assert_eq!(reports[1]["seatsMissed"], 2 * (50 - 2 * stock));
    }
}

#[test]
fn the_research_lab_delivers_more_of_what_is_owed_than_a_plain_queue() {
    let reports = example(
        "research-lab",
        "--jobs jobs.csv --from 2027-03-01 --to 2027-03-03 --policy schoolbell,reactive",
    )
    .json();
    assert_eq!(reports[0]["contractsBroken"], 0);
    assert!(number(&reports[0]["deliveredOfOwed"]) > number(&reports[1]["deliveredOfOwed"]));
}

#[test]
fn every_policy_and_the_floor_pay_for_a_courses_model_server() {
    let course = "apiVersion: schoolbell.dev/v1alpha1\nkind: CourseSchedule\nmetadata: {name: nlp, namespace: cs}\n\
        spec: {seats: 1, timeZone: UTC, meetings: [{date: 2027-01-11, start: '10:00', end: '12:00'}], services: [{deployment: llm, replicas: 4}]}\n";
    let server = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: llm, namespace: cs, labels: {schoolbell.dev/course: nlp}}\n\
        spec: {selector: {}, template: {spec: {containers: [{name: llm, image: llm, resources: {limits: {nvidia.com/gpu: 1}}}]}}}\n";
    let folder = Folder::new().with("term.yaml", crate::together(&[crate::POOL, course, server]));
    let run = "simulate -f term.yaml --from 2027-01-11 --to 2027-01-12 --attendance 1 --policy all -o json";
    // Five seats take three nodes, for two hours.
    for report in folder.run(run).json().as_array().unwrap() {
        assert_eq!(report["peakNodes"], 3, "{report}");
        assert!(report["floorNodeHours"].as_f64() > Some(6.0), "{report}");
    }
}
