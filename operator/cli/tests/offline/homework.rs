//! Deadlines in `plan`, and sessions in `simulate`.

use crate::{Folder, POOL, plan, together};

const MONDAY: &str = "simulate -f term.yaml --from 2027-01-11 --to 2027-01-12 --sessions s.csv";

fn course(name: &str, date: &str) -> String {
    format!(
        "apiVersion: schoolbell.dev/v1alpha1\nkind: CourseSchedule\nmetadata: {{name: {name}, namespace: cs}}\n\
         spec: {{seats: 50, timeZone: UTC, homework: {{standby: 4, deadlines: [{{date: {date}, seats: 12}}]}}}}\n"
    )
}

fn with_sessions(rows: &str) -> Folder {
    let term = together(&[POOL, &course("art", "2027-01-11")]);
    Folder::new().with("term.yaml", term).with("s.csv", rows)
}

#[test]
fn plan_warns_of_deadlines_that_do_not_fit_together() {
    let planned = |date| {
        plan(
            &[POOL, &course("art", "2027-05-03"), &course("bio", date)],
            "",
        )
    };
    assert_eq!(planned("2027-05-04").stderr, "");
    let crush = planned("2027-05-03");
    let told = "24 students are expected at one time, and GpuPool teaching lacks seats for 4";
    assert!(
        crush.status == 0 && crush.stderr.contains(told),
        "{crush:?}"
    );
}

#[test]
fn sessions_are_reported_apart_from_classes_and_the_third_finds_a_standby_seat() {
    let clean = "course,user,arrival,duration\ncs/art,a,68400,7200\ncs/art,b,69000,7200\ncs/art,c,70200,600\n";
    let run = |rows| with_sessions(rows).run(&format!("{MONDAY} --policy all -o json"));
    let reports = run(clean).json();
    let at_once = |policy: usize| {
        let report = &reports[policy];
        assert_eq!(
            (&report["students"], &report["homeworkSessions"]),
            (&0.into(), &3.into())
        );
        (report["homeworkAtOnce"].as_f64().unwrap() * 3.0).round()
    };
    // Schoolbell, always-on and reactive.
    assert_eq!(
        [0, 1, 2].map(at_once).map(|it| it.to_string()),
        ["2", "3", "1"]
    );

    let typed = "Week 1\n\nUser;Course;Arrival;Duration\na;ART;68400;7200\n;;;\nb;art;69000;7200\nc;art;70200;600\n";
    assert_eq!(run(typed).json(), reports);
}

#[test]
fn a_session_of_an_unknown_course_is_refused_with_those_that_there_are() {
    let outcome = with_sessions("course,user,arrival,duration\nbio,a,0,60\n").run(MONDAY);
    assert!(
        outcome.status != 0 && outcome.stderr.contains("cs/art"),
        "{outcome:?}"
    );
}

#[test]
fn plan_lists_deadlines_and_the_end_of_a_day_is_the_next_midnight() {
    let late = course("art", "2027-05-03, time: '24:00'");
    let listed = &plan(&[POOL, &late], "-o json").json()["courses"][0]["deadlines"];
    assert_eq!(
        listed.to_string(),
        r#"[{"due":"2027-05-04T00:00:00Z","seats":12}]"#
    );
    assert!(
        plan(&[POOL, &late], "")
            .stdout
            .contains("cs/art   Tue 2027-05-04 00:00")
    );
}
