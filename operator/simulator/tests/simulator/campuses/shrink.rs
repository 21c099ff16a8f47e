//! Makes a failing campus as small as it can be and still fail.

use serde_json::{Value, json};

use super::campus::Campus;

pub fn shrink(mut campus: Campus, fails: impl Fn(&Campus) -> bool) -> Campus {
    loop {
        let smaller = simpler(&json!(campus)).into_iter();
        let mut sound = smaller.filter_map(|it| serde_json::from_value::<Campus>(it).ok());
        match sound.find(|it| *it != campus && is_whole(it) && fails(it)) {
            Some(next) => campus = next,
            None => return campus,
        }
    }
}

fn is_whole(campus: &Campus) -> bool {
    !campus.groups.is_empty()
        && campus.groups.iter().all(|it| it.nodes > 0)
        && (campus.courses.iter()).all(|it| it.seats > 0 && !it.meetings.is_empty())
        && campus.jobs.iter().all(|it| it.duration > 0)
}

/// Each value that has one item fewer, or one number or flag nearer to nothing. Times stay.
fn simpler(value: &Value) -> Vec<Value> {
    let with = |place: Value, part: Value| {
        let mut changed = value.clone();
        match place {
            Value::String(key) => changed[key] = part,
            index => changed[usize::try_from(index.as_u64().unwrap()).unwrap()] = part,
        }
        changed
    };
    match value {
        Value::Bool(true) => vec![json!(false)],
        Value::Number(number) => {
            let number = number.as_u64().unwrap();
            let less = [0, number / 2, number.saturating_sub(1)].map(Value::from);
            [&[Value::Null][..], &less].concat()
        }
        Value::Array(items) if items.iter().all(Value::is_number) => Vec::new(),
        Value::Array(items) => {
            let without = |gone| [&items[..gone], &items[gone + 1..]].concat().into();
            let inner = (items.iter().enumerate())
                .flat_map(|(index, it)| simpler(it).into_iter().map(move |it| (index, it)));
            let changed = inner.map(|(index, part)| with(json!(index), part));
            (0..items.len()).map(without).chain(changed).collect()
        }
        Value::Object(fields) => (fields.iter().filter(|(key, _)| *key != "arrival"))
            .flat_map(|(key, it)| simpler(it).into_iter().map(move |it| (key, it)))
            .map(|(key, part)| with(json!(key), part))
            .collect(),
        _ => Vec::new(),
    }
}

/// As JSON, without each field that can be left out.
pub fn saved(campus: &Campus) -> String {
    let mut value = json!(campus);
    let lists = ["groups", "courses", "budgets"]
        .into_iter()
        .flat_map(|list| {
            (0..value[list].as_array().unwrap().len()).map(move |index| format!("/{list}/{index}"))
        });
    for place in lists.chain([String::new()]).collect::<Vec<_>>() {
        let fields = value.pointer(&place).unwrap().as_object().unwrap().clone();
        for key in fields.keys() {
            let mut without = value.clone();
            (without
                .pointer_mut(&place)
                .unwrap()
                .as_object_mut()
                .unwrap())
            .remove(key);
            if serde_json::from_value(without.clone()).is_ok_and(|it: Campus| it == *campus) {
                value = without;
            }
        }
    }
    value.to_string()
}
