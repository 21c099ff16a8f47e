//! Reads a file of notebook sessions outside class.

use schoolbell_planner::{Course, ObjectName};

use super::sheet::{BadRow, Columns, MOST_BAD_ROWS, Row, Sheet, listed};
use crate::Session;

const COLUMNS: Columns = Columns {
    required: &["course", "user", "arrival", "duration"],
    optional: &[],
    numbers: 2,
};

pub fn read_sessions(text: &str, courses: &[Course]) -> Result<Vec<Session>, Vec<BadRow>> {
    let sheet = Sheet::read(text, COLUMNS).map_err(|bad| vec![bad])?;
    let own = courses.iter().filter(|it| it.service.is_none());
    let names: Vec<_> = own.map(|it| (it.name.to_string(), &it.name)).collect();
    let (mut sessions, mut bad_rows) = (Vec::new(), Vec::new());
    for row in sheet.rows() {
        match session(&row, &names) {
            Ok(session) => sessions.push(session),
            Err(message) => bad_rows.push(BadRow {
                line: row.line,
                message,
            }),
        }
        if bad_rows.len() == MOST_BAD_ROWS {
            break;
        }
    }
    if bad_rows.is_empty() {
        Ok(sessions)
    } else {
        Err(bad_rows)
    }
}

fn session(row: &Row<'_>, courses: &[(String, &ObjectName)]) -> Result<Session, String> {
    row.check_quotes()?;
    row.check_width()?;
    let typed = row.cell("course");
    let is_meant = |(full, name): &&(String, &ObjectName)| {
        full.eq_ignore_ascii_case(typed) || name.name.eq_ignore_ascii_case(typed)
    };
    let meant: Vec<_> = courses.iter().filter(is_meant).collect();
    let course = match meant[..] {
        [(_, course)] => (*course).clone(),
        [] => {
            let known = listed(courses.iter().map(|it| it.0.as_str()));
            return Err(format!(
                "there is no course {typed:?}; add it to the manifests, or use one of: {known}"
            ));
        }
        _ => {
            let known = listed(meant.iter().map(|it| it.0.as_str()));
            return Err(format!(
                "course {typed:?} could be any of {known}; write its namespace too"
            ));
        }
    };
    let (arrival, duration) = (row.seconds("arrival")?, row.seconds("duration")?);
    if duration == 0 {
        return Err("duration is 0; give it 1 second or more".to_owned());
    }
    if row.cell("user").is_empty() {
        return Err("user is empty; give each student a name, as limits count by it".to_owned());
    }
    Ok(Session {
        course,
        user: row.cell("user").into(),
        arrival,
        duration,
    })
}
