//! The API reference, as Markdown, from the same schemas that the API server gets.

use serde_json::Value;

const INTRODUCTION: &str = "\
<!-- Generated from crds/ by `cargo run --bin crdgen`. Do not edit. -->

# API reference

Every kind is in `schoolbell.dev/v1alpha1`, and `kubectl explain` prints the same text. `[]` stands for each entry of a
list. A required field is needed only where its parent is set. [Running jobs](jobs.md#labels-and-annotations) has the labels and
annotations of pods.
";

pub fn page(definitions: &[Value]) -> String {
    let mut lines = vec![INTRODUCTION.to_owned()];
    lines.extend(["| Kind | Scope | Short names |", "|---|---|---|"].map(str::to_owned));
    for definition in definitions {
        let (spec, kind) = (&definition["spec"], kind(definition));
        let (anchor, scope) = (kind.to_lowercase(), text(&spec["scope"]));
        let short = listed(&spec["names"]["shortNames"]).unwrap_or_default();
        lines.push(format!("| [{kind}](#{anchor}) | {scope} | {short} |"));
    }
    for definition in definitions {
        let schema = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        let about = text(&schema["description"]);
        lines.push(format!("\n## {}\n\n{about}\n", kind(definition)));
        lines.extend(["| Field | Type | Meaning |", "|---|---|---|"].map(str::to_owned));
        add_fields("", schema, &mut lines);
    }
    lines.join("\n") + "\n"
}

fn add_fields(prefix: &str, parent: &Value, lines: &mut Vec<String>) {
    let required = parent["required"].as_array();
    for (name, field) in parent["properties"].as_object().into_iter().flatten() {
        let is_required = required.is_some_and(|names| names.iter().any(|it| it == name));
        let (kind, meaning) = (type_of(field), meaning(field, is_required));
        lines.push(format!("| `{prefix}{name}` | {kind} | {meaning} |"));
        // Kubernetes documents the fields of a condition.
        if name != "conditions" {
            add_fields(&format!("{prefix}{name}."), field, lines);
            add_fields(&format!("{prefix}{name}[]."), &field["items"], lines);
        }
    }
}

fn type_of(field: &Value) -> String {
    match (field["type"].as_str(), &field["additionalProperties"]) {
        (Some("array"), _) => format!("list of {}", type_of(&field["items"])),
        (_, values @ Value::Object(_)) => format!("map of {}", type_of(values)),
        (Some(_), _) if field["format"] == "date-time" => "time".to_owned(),
        (Some(other), _) => other.to_owned(),
        (None, _) if field["x-kubernetes-int-or-string"] == true => "integer or string".to_owned(),
        (None, _) => "any".to_owned(),
    }
}

fn meaning(field: &Value, is_required: bool) -> String {
    let choices = listed(&field["enum"]).or_else(|| listed(&field["items"]["enum"]));
    // An object's default only repeats those of its fields.
    let default = Some(&field["default"]).filter(|it| !it.is_null() && !it.is_object());
    let sentences = [
        is_required.then(|| "Required.".to_owned()),
        field.get("description").map(text),
        choices.map(|choices| format!("One of {choices}.")),
        default.map(|default| format!("Default: `{}`.", text(default))),
    ];
    let sentences: Vec<_> = sentences.into_iter().flatten().collect();
    sentences.join(" ").replace('|', "\\|")
}

fn listed(values: &Value) -> Option<String> {
    let values = values.as_array()?.iter().filter(|it| !it.is_null());
    let values: Vec<_> = values.map(|it| format!("`{}`", text(it))).collect();
    Some(values.join(", "))
}

fn kind(definition: &Value) -> String {
    text(&definition["spec"]["names"]["kind"])
}

fn text(value: &Value) -> String {
    (value.as_str()).map_or_else(|| value.to_string(), str::to_owned)
}
