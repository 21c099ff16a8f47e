use std::collections::BTreeMap;

use schoolbell_planner::Scaling;
use schoolbell_simulator::{BadRow, Job, read_jobs};

use crate::world::{World, group, pool};

const HEADER: &str = "job,budget,profile,arrival,gpus,duration,min_runtime";

fn lab() -> World {
    World::owning(2, 4).budget("a", None, 1)
}

fn read(text: &str) -> Result<Vec<Job>, Vec<String>> {
    let jobs = read_jobs(text, &lab().0, &BTreeMap::new());
    jobs.map_err(|rows| rows.iter().map(BadRow::to_string).collect())
}

#[test]
fn a_sheet_reads_the_same_however_it_is_saved() {
    let expected = lab().job("a-1", 60, 2, 5400).0.jobs;
    let semicolons = HEADER.replace(',', ";");
    for text in [
        format!("{HEADER}\na-1,a,whole,60,2,5400,1800"),
        format!("\u{feff}{HEADER}\r\n\r\na-1,a,whole,60.0,2.0,5.4E+03,1800.000\r\n,,,,,,\r\n"),
        format!("{HEADER}\ra-1,A,Whole,59.2,2,\"5,400\",\r"),
        format!("{HEADER}\na-1, \"a\", \"whole\", 60, 2, 5400, 1800"),
        format!("sep=;\n{semicolons}\na-1;a;whole;60,0;2;5 400,00;1.800,0\n"),
        format!("Jobs, spring\n\n{}\na-1\ta\twhole\t60\t2\t1h30m\t00:30:00\n", HEADER.replace(',', "\t")),
        format!("{HEADER}\n{HEADER}\na-1,a,whole,60,2,5400\n"),
        "Notes, GPUs ,Min Runtime,JOB,Duration,Arrival,Profile,Budget\n\"x,\ny\", 2 ,1800,a-1,5400,60,whole,a\n".to_owned(),
    ] {
        assert_eq!(read(&text).as_ref(), Ok(&expected), "{text:?}");
    }
}

#[test]
fn a_day_is_24_hours_in_every_column() {
    for (text, seconds) in [
        ("1d", 86_400),
        ("1d12h", 129_600),
        ("2 days", 172_800),
        ("P1D", 86_400),
    ] {
        let jobs = read(&format!("{HEADER}\nx,a,whole,{text},1,{text},0d")).unwrap();
        let read = (jobs[0].arrival, jobs[0].duration, jobs[0].min_runtime);
        assert_eq!(read, (seconds, seconds, 0), "{text}");
    }
}

#[test]
fn a_bad_row_is_named_with_its_cause_and_fix() {
    for (row, message) in [
        (
            "x,b,whole,0,1,1,0",
            "there is no Budget \"b\"; add it to the manifests, or use one of: a, default",
        ),
        (
            "x,a,mig,0,1,1,0",
            "there is no profile \"mig\"; use one of: half, whole",
        ),
        ("first,a,whole,0,1,1,0", "line 2 has that name too"),
        (
            "x,a,whole,0,1,1,28801",
            "above the 28800 seconds (8h) that GpuPool main allows",
        ),
        ("x,a,whole,0,9,1,0", "(8 in all); ask for fewer"),
        ("x,a,half,0,2,1,0", "ask for 1, or use an Exclusive profile"),
        ("x,a,whole,0,0,1,0", "ask for 1 or more"),
        (
            "x,a,whole,0,0.5,1,0",
            "gpus is \"0.5\"; write a whole number",
        ),
        (
            "x,a,whole,-1,1,1,0",
            "arrival is \"-1\"; write a number of seconds",
        ),
        ("x,a,whole,NaN,1,1,0", "arrival is \"NaN\""),
        ("x,a,whole,0,1,1e30,0", "duration is \"1e30\""),
        ("x,a,whole,0,1,1mo,0", "duration is \"1mo\""),
        ("x,a,whole,0,1,0,0", "duration is 0"),
        ("x,a,whole,0,1", "duration is empty"),
        (
            "x,a,whole,0,1,5,400,0",
            "the row has 8 cells and the header 7",
        ),
        (
            "x,a,whole,0,1,1,0,\"5 inch\r\ny,a,whole,0,1,1,0",
            "a quote is left open",
        ),
        ("Total,,,0,1,1,0", "it looks like a row of totals"),
        (",a,whole,0,1,1,0", "the job has no name"),
    ] {
        let errors = read(&format!(
            "{HEADER}\r\nfirst,a,whole,0,1,1,0\r\n\r\n{row}\r\n"
        ))
        .unwrap_err();
        let [error] = &errors[..] else {
            panic!("{errors:?}")
        };
        assert!(
            error.starts_with("line 4: ") && error.contains(message),
            "{error}"
        );
    }
}

#[test]
fn a_number_that_could_be_read_two_ways_is_not_guessed() {
    for number in ["5.400", "5,400"] {
        let errors = read(&format!(
            "{}\nx;a;whole;0;1;{number};0",
            HEADER.replace(',', ";")
        ))
        .unwrap_err();
        assert!(
            errors[0].contains("for decimals or for thousands"),
            "{errors:?}"
        );
    }
}

#[test]
fn a_header_must_have_each_column_once() {
    for (header, message) in [
        (String::new(), "there is no header"),
        (
            HEADER.replace("min_runtime", "min_runtme"),
            "has no column min_runtime",
        ),
        (format!("{HEADER},GPUs"), "has the column gpus twice"),
    ] {
        assert!(read(&header).unwrap_err()[0].contains(message), "{header}");
    }
}

#[test]
fn among_pools_a_job_goes_where_it_says_or_where_its_budget_is_at_home() {
    let world = lab().with(|it| {
        it.pools
            .push(pool("second", group("l4", 1, 1, Scaling::Fixed)));
    });
    let pool_of = |cell: &str, homes| {
        let jobs = read_jobs(
            &format!("{HEADER},pool\nx,a,whole,0,1,1,0,{cell}"),
            &world.0,
            &homes,
        );
        jobs.map(|jobs| jobs[0].pool.clone())
            .map_err(|rows| rows[0].message.clone())
    };
    let at_home = || BTreeMap::from([("a".to_owned(), ["second".to_owned()].into())]);
    assert_eq!(pool_of("", at_home()).unwrap(), "second");
    assert_eq!(pool_of("main", at_home()).unwrap(), "main");
    assert!(
        pool_of("", BTreeMap::new())
            .unwrap_err()
            .ends_with("name one in a column pool")
    );
}
