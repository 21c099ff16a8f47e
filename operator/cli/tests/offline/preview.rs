//! `plan`'s peaks, clashes and costs, against sums done by hand.

use std::path::Path;

use serde_json::json;

use crate::{CALENDAR, Folder, POOL, VISION, course_with_calendar, plan, together};

/// Meets during the second hour of [`VISION`].
fn speech(seats: u32) -> String {
    VISION
        .replace("vision", "speech")
        .replace("seats: 10", &format!("seats: {seats}"))
        .replace("10:00", "11:00")
}

#[test]
fn the_page_shows_the_peak_a_week_and_each_courses_cost() {
    // Twice: 5 nodes for 2.5 hours, and 3 more for 1.5. Each has a tail of 0.2.
    let outcome = plan(&[POOL, VISION, &speech(6)], "");
    assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
    insta::assert_snapshot!(outcome.stdout);
}

#[test]
fn json_and_csv_give_the_same_figures() {
    let files = [POOL, VISION, &speech(6)];
    let json = plan(&files, "-o json").json();
    let pool = &json["pools"][0];
    assert_eq!(
        json!([
            pool["peakNodes"],
            pool["peakAt"],
            pool["nodeHours"],
            pool["cost"]
        ]),
        json!([8, "2027-01-11T18:30:00Z", 37.2, 37.2])
    );
    assert_eq!(
        plan(&files, "-o csv").stdout,
        "course,pool,budget,classes,seat_hours,cost\n\
         cs/vision,teaching,default,2,40,27.00\n\
         cs/speech,teaching,default,2,12,10.20\n"
    );
}

#[test]
fn a_class_that_cannot_be_seated_fails_the_plan() {
    let files = [POOL, VISION, &speech(14)];
    let json = plan(&files, "-o json").json();
    let clashes = json["clashes"].as_array().unwrap().iter();
    let clashes = clashes.map(|it| json!([it["course"], it["start"], it["seatsAvailable"]]));
    assert_eq!(
        clashes.collect::<Vec<_>>(),
        [
            json!(["cs/speech", "2027-01-11T19:00:00Z", 10]),
            json!(["cs/speech", "2027-01-18T19:00:00Z", 10])
        ]
    );
    for flags in ["", "-o csv"] {
        let outcome = plan(&files, flags);
        let said = outcome.stdout + &outcome.stderr;
        assert_eq!(outcome.status, 1);
        assert!(
            said.contains("(and in 1 more week) has 10 of 14 seats") && said.contains("maxNodes"),
            "{said}"
        );
    }
}

#[test]
fn a_class_takes_over_the_nodes_of_the_one_before() {
    let next = speech(10)
        .replace("12:00", "13:00")
        .replace("11:00", "12:00");
    let json = plan(&[POOL, VISION, &next], "-o json").json();
    let pool = &json["pools"][0];
    assert_eq!(
        json!([pool["peakNodes"], pool["nodeHours"]]),
        json!([5, 37.0])
    );
}

#[test]
fn the_pool_pays_for_its_minimum_and_a_suspended_course_for_nothing() {
    let pool = POOL.replace("maxNodes: 10", "maxNodes: 10\n      minNodes: 1");
    let json = plan(&[&pool, &format!("{VISION}  suspend: true\n")], "-o json").json();
    // One node for twelve days.
    assert_eq!(
        json!([json["pools"][0]["cost"], json["courses"][0]["cost"]]),
        json!([288.0, 0.0])
    );
}

#[test]
fn a_budget_adds_up_those_below_it() {
    let budget = |name, spec| {
        format!(
            "apiVersion: schoolbell.dev/v1alpha1\nkind: Budget\nmetadata: {{name: {name}}}\nspec: {{namespaces: [cs], {spec}}}\n"
        )
    };
    let files = [
        POOL,
        &budget("school", "share: 1"),
        &budget("labs", "parent: school"),
        &format!("{VISION}  budget: labs\n"),
        &format!("{}  budget: school\n", speech(6)),
    ];
    let json = plan(&files, "-o json").json();
    let budgets = json["budgets"].as_array().unwrap().iter();
    assert_eq!(
        budgets
            .map(|it| json!([it["name"], it["cost"]]))
            .collect::<Vec<_>>(),
        [json!(["labs", 25.0]), json!(["school", 37.2])]
    );
}

#[test]
fn a_feed_is_previewed_from_a_downloaded_copy_and_never_fetched() {
    let course = course_with_calendar("secretKeyRef: {name: lms, key: url}");
    let folder = Folder::new()
        .with("term.yaml", together(&[POOL, &course]))
        .with("lms.ics", CALENDAR);
    let without = folder.run("plan -f term.yaml");
    assert!(
        without.stderr.contains("pass --calendar vision=FILE"),
        "{without:?}"
    );

    // Two labs on 5 nodes for 1.7 hours, and the exam on 4 for 2.7.
    let with = folder.run("plan -f term.yaml --calendar vision=lms.ics -o csv");
    assert!(
        with.stdout
            .ends_with("cs/vision,teaching,default,3,28,27.80\n"),
        "{with:?}"
    );
}

#[test]
fn a_service_is_counted_as_its_deployment_asks() {
    let course = format!("{VISION}  services: [{{deployment: llm, profile: whole}}]\n");
    let deployment = |label: &str| {
        let pod = json!({"spec": {"containers": [{"name": "llm", "resources": {"limits": {"nvidia.com/gpu": "1"}}}]}});
        let metadata =
            json!({"name": "llm", "namespace": "cs", "labels": {"schoolbell.dev/course": label}});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"selector": {}, "template": pod}}).to_string()
    };
    let with = plan(&[POOL, &course, &deployment("vision")], "-o csv");
    assert!(
        with.stdout
            .ends_with("cs/vision:llm,teaching,default,2,4,5.40\n")
            && with.stderr.is_empty(),
        "{with:?}"
    );
    let without = plan(&[POOL, &course], "-o csv");
    assert!(
        without.stdout == with.stdout && without.stderr.contains("not among the files"),
        "{without:?}"
    );
    let anothers = plan(&[POOL, &course, &deployment("speech")], "");
    assert!(
        anothers.status == 1 && anothers.stderr.contains("schoolbell.dev/course"),
        "{anothers:?}"
    );
}

/// Needs the public timetable that may lie beside the checkout, whose peak is known.
#[test]
fn a_real_campus_peaks_at_its_known_size() {
    let campus =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/campus/campus.yaml");
    let Ok(text) = std::fs::read_to_string(&campus) else {
        println!("no public timetable at {}", campus.display());
        return;
    };
    assert_eq!(plan(&[&text], "-o json").json()["pools"][0]["peakGpus"], 66);
}
