//! What `plan` and `windows` do not pass in silence.

use jiff::{SignedDuration, Timestamp};

use crate::{CALENDAR, Folder, Outcome, POOL, VISION, course_with_calendar, plan, together};

const JANUARY: &str = "--from 2027-01-01 --to 2027-02-01";
const FEED: &str = "secretKeyRef: {name: lms, key: url}";

fn assert_warns_once(outcome: &Outcome, text: &str) {
    assert_eq!(
        (outcome.status, outcome.stderr.matches(text).count()),
        (0, 1),
        "{text}: {outcome:?}"
    );
}

/// Plans [`VISION`] beside a course with no term, whose first class is so many days from now.
fn plan_without_a_term(seats: u32, days: i64, rule: &str) -> Outcome {
    let start =
        (Timestamp::now() + SignedDuration::from_hours(24 * days)).strftime("%Y%m%dT030000Z");
    let course = format!(
        "apiVersion: schoolbell.dev/v1alpha1\nkind: CourseSchedule\nmetadata: {{name: fall, namespace: cs}}\n\
         spec: {{seats: {seats}, timeZone: UTC, calendar: {{{FEED}}}}}\n"
    );
    let calendar = format!(
        "BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:{start}\nDURATION:PT1H\n{rule}\nEND:VEVENT\nEND:VCALENDAR\n"
    );
    Folder::new()
        .with("term.yaml", together(&[POOL, VISION, &course]))
        .with("lms.ics", calendar)
        .run("plan -f term.yaml --calendar fall=lms.ics -o json")
}

#[test]
fn the_preview_takes_in_the_calendar_of_a_course_with_no_term() {
    let outcome = plan_without_a_term(500, 250, "RRULE:FREQ=WEEKLY;COUNT=3");
    assert_eq!((outcome.status, &*outcome.stderr), (1, ""));
    assert_eq!(outcome.json()["clashes"].as_array().unwrap().len(), 3);
}

#[test]
fn classes_that_the_preview_misses_are_told_of() {
    for (days, rule, warning) in [
        (10, "RRULE:FREQ=WEEKLY", "cs/fall: its classes after"),
        (900, "", "cs/fall: its classes after"),
        (-9000, "", "cs/fall: it has no class from"),
    ] {
        assert_warns_once(&plan_without_a_term(2, days, rule), warning);
    }
}

#[test]
fn a_slip_in_a_schedule_is_warned_of_by_plan() {
    for (right, wrong, warning) in [
        (
            "'12:00'",
            "'1:30'",
            "from Mon 2027-01-11 10:00 PST to Tue 2027-01-12 01:30 PST",
        ),
        (
            "[Mon]",
            "[Mon]\n      except: [2027-01-18, 2027-01-19]",
            "2027-01-19 cancels nothing, as it is a Tuesday",
        ),
        (
            "[Mon]",
            "[Mon]\n      except: [2026-01-19]",
            "outside spec.term",
        ),
        (
            "  meetings:",
            "  skip: [{from: 2026-01-18}]\n  meetings:",
            "spec.skip[0] cancels nothing",
        ),
        ("'10:00'", "'1:15'", "for the afternoon, write 13:15"),
        ("days: [Mon]", "date: 2026-01-11", "check its year"),
        ("America/Los_Angeles", "EST", "EST has no summer time"),
        ("America/Los_Angeles", "Etc/GMT-6", "has no summer time"),
    ] {
        let outcome = plan(&[POOL, &VISION.replace(right, wrong)], "");
        assert_warns_once(&outcome, warning);
        assert_warns_once(&outcome, "warning");
    }
    assert_eq!(
        plan(&[POOL, &VISION.replace("12:00", "22:00")], "").stderr,
        ""
    );
}

#[test]
fn a_skip_that_covers_a_dated_meeting_is_warned_of() {
    let with_skip = |skip: &str| {
        let course = VISION.replace("days: [Mon]", "date: 2027-01-18");
        plan(
            &[
                POOL,
                &format!("{course}  skip: [{{from: 2027-01-12}}, {skip}]\n"),
            ],
            "-o json",
        )
    };
    for skip in [
        "{from: 2027-01-18}",
        "{from: 2027-01-14, to: 2027-01-18}",
        "{from: 2027-01-18, to: 2027-01-20}",
    ] {
        let outcome = with_skip(skip);
        assert_warns_once(
            &outcome,
            "spec.skip[1] covers spec.meetings[0].date, 2027-01-18",
        );
        assert_eq!(outcome.json()["courses"][0]["classes"], 1);
    }
    assert_eq!(with_skip("{from: 2027-01-19}").stderr, "");
}

#[test]
fn an_empty_file_beside_sound_ones_is_warned_of() {
    let contents: [&[u8]; 7] = [
        b"",
        b" \r\n",
        b"\xEF\xBB\xBF",
        b"\xFF\xFE\r\0\n\0",
        b"---\n# kind: CourseSchedule\n---\n",
        b"{}\n",
        b"apiVersion: v1\nkind: List\nitems: []\n",
    ];
    for content in contents {
        let folder = Folder::new()
            .with("repo/term.yaml", together(&[POOL, VISION, ""]))
            .with("repo/speech.yaml", content)
            .with("notes/README.md", "")
            .with("stdin", content);
        for (paths, name) in [
            ("repo", "repo/speech.yaml"),
            ("repo/term.yaml repo/speech.yaml", "repo/speech.yaml"),
            ("repo/term.yaml -f -", "standard input"),
            ("repo/term.yaml notes", "notes"),
        ] {
            let outcome = folder.run(&format!("plan -f {paths} -o json"));
            assert_warns_once(&outcome, &format!("{name} is empty"));
            assert_eq!(outcome.json()["warnings"].as_array().unwrap().len(), 1);
        }
    }
}

#[test]
fn a_calendar_or_a_job_file_with_no_entries_is_warned_of() {
    let folder = Folder::new()
        .with(
            "term.yaml",
            together(&[POOL, &format!("{VISION}  calendar: {{{FEED}}}\n")]),
        )
        .with("lms.ics", "BEGIN:VCALENDAR\nEND:VCALENDAR\n")
        .with(
            "jobs.csv",
            "job,budget,profile,arrival,gpus,duration,min_runtime\n",
        );
    let outcome = folder.run("plan -f term.yaml --calendar vision=lms.ics");
    assert_warns_once(&outcome, "the calendar is empty");
    let outcome =
        folder.run("simulate -f term.yaml --jobs jobs.csv --from 2027-01-11 --to 2027-01-12");
    assert_warns_once(&outcome, "jobs.csv has no jobs");
}

#[test]
fn an_event_that_is_too_long_or_too_short_is_warned_of_by_both_verbs() {
    for (length, warning) in [
        ("P90D", "event \"=Exam\" lasts over 12 hours"),
        ("PT0S", "\"exam\" takes only events that make no class"),
    ] {
        let folder = Folder::new()
            .with("term.yaml", course_with_calendar(FEED))
            .with("lms.ics", CALENDAR.replace("PT2H", length));
        for command in [
            "plan -f term.yaml --calendar vision=lms.ics",
            "windows term.yaml --calendar vision=lms.ics",
            "windows lms.ics --match exam",
        ] {
            assert_warns_once(&folder.run(&format!("{command} {JANUARY}")), warning);
        }
    }
}

#[test]
fn a_match_that_keeps_none_of_a_schedules_windows_is_warned_of() {
    let folder = Folder::new().with("stdin", VISION);
    let outcome = folder.run(&format!("windows - {JANUARY} --match vision --match quiz"));
    assert_warns_once(&outcome, "--match");
}

#[test]
fn a_week_outside_the_preview_is_warned_of() {
    for week in ["2027-01-10", "2027-01-25"] {
        let outcome = plan(&[POOL, VISION], &format!("--week {week}"));
        assert_warns_once(&outcome, "outside the preview");
    }
    assert_eq!(plan(&[POOL, VISION], "--week 2027-01-24").stderr, "");
}

#[test]
fn a_backward_range_is_a_mistake_on_the_command_line() {
    let folder = Folder::new()
        .with("term.yaml", VISION)
        .with("lms.ics", CALENDAR);
    for command in ["plan -f term.yaml", "windows term.yaml", "windows lms.ics"] {
        let outcome = folder.run(&format!("{command} --from 2027-06-01 --to 2027-01-01"));
        assert!(
            outcome.status == 2 && outcome.stderr.contains("must be after"),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_file_with_nothing_in_it_is_not_taken_for_a_calendar() {
    let folder = Folder::new()
        .with("empty.yaml", "\n")
        .with("notes.yml", "# Spring\n---\n");
    for (file, cause) in [
        ("empty.yaml", "empty.yaml is empty"),
        ("-", "standard input is empty"),
        ("notes.yml", "has no CourseSchedule"),
    ] {
        let outcome = folder.run(&format!("windows {file} {JANUARY}"));
        assert!(
            outcome.status == 1 && outcome.stderr.contains(cause),
            "{outcome:?}"
        );
    }
}

#[test]
fn the_instructors_rules_pick_their_course_out_of_canvas_titles() {
    let page = include_str!("../../../../docs/courses.md");
    let rules: Vec<_> = page
        .lines()
        .filter(|line| line.contains("- {match:") && line.contains("[CS231]"))
        .collect();
    let course = course_with_calendar(FEED);
    let (head, _) = course.split_once("events:").unwrap();
    let titles = [
        "Lab 1 [CS231]",
        "Midterm exam [CS231]",
        "Final exam [CS2310]",
    ];
    let events = [12, 13, 14].iter().zip(titles).map(|(day, title)| {
        format!("BEGIN:VEVENT\nSUMMARY:{title}\nDTSTART:202701{day}T180000Z\nDURATION:PT1H\nEND:VEVENT\n")
    });
    let events = events.collect::<Vec<_>>().concat();
    let json = Folder::new()
        .with(
            "term.yaml",
            format!("{head}events:\n{}\n", rules.join("\n")),
        )
        .with(
            "lms.ics",
            format!("BEGIN:VCALENDAR\n{events}END:VCALENDAR\n"),
        )
        .run(&format!(
            "windows term.yaml --calendar vision=lms.ics {JANUARY} -o json"
        ))
        .json();
    let seats: Vec<_> = json
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["seats"])
        .collect();
    assert_eq!(seats, [10, 80]);
}

#[test]
fn a_class_that_fits_only_packed_and_a_limit_that_the_driver_may_not_leave_room_for_are_told_of() {
    let planned = |profile: &str, seats: &str| {
        let pool = POOL.replace("seatsPerGpu: 2", &format!("seatsPerGpu: 2, {profile}"));
        plan(&[&pool, &VISION.replace("seats: 10", seats)], JANUARY)
    };
    assert_warns_once(
        &planned("maxSeatsPerGpu: 8", "seats: 45"),
        "cs/vision: it fits only when packed, to as many as 5 seats a GPU",
    );
    assert_warns_once(
        &planned("gpuMemoryPerSeat: 15.5Gi", "seats: 10"),
        "profile light may not run on t4",
    );
    let roomy = planned("maxSeatsPerGpu: 4, gpuMemoryPerSeat: 15Gi", "seats: 20");
    assert_eq!((roomy.status, &*roomy.stderr), (0, ""));
}
