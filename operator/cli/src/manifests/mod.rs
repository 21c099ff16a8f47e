//! Finds Schoolbell's objects in YAML files, and checks each as the API server would.

mod problem;
mod schema;
mod strays;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use miette::NamedSource;
use schoolbell_crds::convert::{Invalid, Membership, Server, suggest};
use schoolbell_crds::names::{BUDGET_LABEL, POOL_LABEL};
use schoolbell_crds::{Budget, CourseSchedule, GpuPool};
use schoolbell_planner::Name;
use schoolbell_text::decode;
use schoolbell_timetable::Zone;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::problem::Problem;
use self::schema::{Checker, Fault, schemas};
use self::strays::strays;
use self::yaml::Document;
use crate::input::Input;
use crate::output;

const GROUP: &str = "schoolbell.dev";
const API_VERSION: &str = "schoolbell.dev/v1alpha1";
/// Nobody reads more, and each takes a pass over its file to place.
const MOST_PROBLEMS: usize = 100;

/// An object, and where it was written.
#[derive(Debug)]
pub struct Found<T> {
    pub object: T,
    document: Document,
}

impl<T> Found<T> {
    pub fn problem(&self, invalid: &Invalid) -> Problem {
        self.document.problem(&invalid.field, invalid)
    }
}

#[derive(Debug, Default)]
pub struct Manifests {
    pub pools: Vec<Found<GpuPool>>,
    pub budgets: Vec<Found<Budget>>,
    pub schedules: Vec<Found<CourseSchedule>>,
    pub namespaces: BTreeMap<String, Membership>,
    pub config_maps: Vec<ConfigMap>,
    pub servers: Vec<Server>,
    /// The kinds of which an object was refused, and so is missing above.
    pub refused_kinds: BTreeSet<String>,
    pub problems: Vec<Problem>,
    /// Of every kind.
    pub object_count: usize,
    /// The names of the inputs that hold nothing but blanks and comments.
    pub empty_inputs: Vec<String>,
}

impl Manifests {
    /// Objects that name no namespace go into `namespace`, as with `kubectl apply -n`.
    pub fn read(inputs: &[Input], namespace: Option<&str>) -> Self {
        let mut reader = Reader {
            namespace: namespace.unwrap_or("default"),
            schemas: schemas(),
            checker: Checker::default(),
            seen: BTreeSet::new(),
            manifests: Self::default(),
        };
        for input in inputs {
            // Files that were joined have a byte order mark each.
            let text = decode(&input.bytes).replace('\u{feff}', "");
            // A repository also holds templates and other files that are not YAML as they stand. One
            // that is not even text may be ours.
            let is_ours = [GROUP, "CourseSchedule", "GpuPool", "\0"]
                .iter()
                .any(|it| text.contains(it));
            let file = Arc::new(NamedSource::new(&input.name, text));
            let mut documents = yaml::documents(&file).peekable();
            if documents.peek().is_none() {
                reader.manifests.empty_inputs.push(input.name.clone());
            }
            for document in documents {
                if reader.manifests.problems.len() >= MOST_PROBLEMS {
                    output::warn(format_args!(
                        "reading stopped in {}, after too many problems",
                        input.name
                    ));
                    // What was not read must not be missed.
                    reader
                        .manifests
                        .refused_kinds
                        .extend(reader.schemas.into_keys());
                    return reader.manifests;
                }
                match document {
                    Ok(document) => reader.take(&document),
                    Err(problem) if is_ours || input.named => {
                        reader.manifests.problems.push(problem);
                    }
                    Err(_) => {}
                }
            }
        }
        reader.manifests
    }

    /// What the schedule's namespace has joined. One that is not among the files is taken to have
    /// joined the pool that the schedule names, or the only one.
    pub fn membership(&self, schedule: &CourseSchedule) -> Membership {
        let known = self
            .namespaces
            .get(&schedule.namespace().unwrap_or_default());
        known.cloned().unwrap_or_else(|| {
            let only = self.pools.first().filter(|_| self.pools.len() == 1);
            Membership {
                pool: schedule
                    .spec
                    .pool
                    .clone()
                    .or_else(|| Some(only?.object.name_any()))
                    .map(Name::from),
                budget: None,
            }
        })
    }

    /// Whether only a Namespace that is not among the files could say which pool the schedule uses.
    pub fn hides_pool_of(&self, schedule: &CourseSchedule) -> bool {
        self.pools.len() > 1
            && schedule.spec.pool.is_none()
            && !self
                .namespaces
                .contains_key(&schedule.namespace().unwrap_or_default())
    }

    /// The first profile of the schedule's pool, if that is among the files.
    pub fn default_profile(&self, schedule: &CourseSchedule) -> Option<&str> {
        let name = schedule
            .spec
            .pool
            .clone()
            .or(self.membership(schedule).pool.map(String::from))?;
        let pool = self
            .pools
            .iter()
            .find(|pool| pool.object.name_any() == name)?;
        Some(&pool.object.spec.profiles.first()?.name)
    }
}

struct Reader<'a> {
    namespace: &'a str,
    schemas: BTreeMap<String, Value>,
    checker: Checker,
    seen: BTreeSet<[String; 3]>,
    manifests: Manifests,
}

impl Reader<'_> {
    fn take(&mut self, document: &Document) {
        let version = document.text("/apiVersion").unwrap_or_default();
        let kind = document.text("/kind").unwrap_or_default().to_owned();
        self.manifests.object_count += usize::from(!kind.is_empty());
        match (version, kind.as_str()) {
            ("v1", "Namespace") => {
                let label = |name: &str| {
                    Some(
                        document.json["metadata"]["labels"][name]
                            .as_str()?
                            .to_owned(),
                    )
                };
                let membership = Membership {
                    pool: label(POOL_LABEL).map(Name::from),
                    budget: label(BUDGET_LABEL),
                };
                let name = document.text("/metadata/name").unwrap_or_default();
                self.manifests
                    .namespaces
                    .insert(name.to_owned(), membership);
            }
            ("apps/v1", "Deployment") => {
                let deployment = self.object::<Deployment>(document).ok();
                self.manifests
                    .servers
                    .extend(deployment.as_ref().map(Server::of));
            }
            ("v1", "ConfigMap") => self
                .manifests
                .config_maps
                .extend(self.object(document).ok()),
            // Other APIs have a Budget too.
            _ if version.contains("schoolbell")
                || ["CourseSchedule", "GpuPool"].contains(&&*kind) =>
            {
                let faults = self
                    .admit(&kind, document.clone())
                    .err()
                    .unwrap_or_default();
                for (field, fault) in faults.into_iter().take(MOST_PROBLEMS) {
                    let message = if field.is_empty() {
                        fault
                    } else {
                        format!("{field}: {fault}")
                    };
                    self.manifests
                        .problems
                        .push(document.problem(&field, message));
                    self.manifests.refused_kinds.insert(kind.clone());
                }
            }
            _ => {}
        }
    }

    fn admit(&mut self, kind: &str, document: Document) -> Result<(), Vec<Fault>> {
        let fault = |field: &str, fault: String| vec![(field.to_owned(), fault)];
        if document.text("/apiVersion") != Some(API_VERSION) {
            return Err(fault("apiVersion", format!("must be {API_VERSION}")));
        }
        let Some(schema) = self.schemas.get(kind) else {
            let kinds = self.schemas.keys().map(String::as_str);
            let advice = suggest(kind, kinds, "Use GpuPool, CourseSchedule or Budget.");
            let cause = match kind {
                "" => "is required".to_owned(),
                _ => format!("there is no kind {kind:?}"),
            };
            return Err(fault("kind", format!("{cause}. {advice}")));
        };
        // What they leave out would be reported as missing, which hides the cause.
        let strays = strays(schema, &document.as_written(), "");
        if !strays.is_empty() {
            return Err(strays);
        }
        let mut faults = self.checker.check(schema, &document.json);
        if let Some(zone) = document.text("/spec/timeZone").and_then(misspelt_zone) {
            faults.retain(|(field, _)| field != "spec.timeZone");
            faults.extend(fault("spec.timeZone", zone));
        }
        if !faults.is_empty() {
            return Err(faults);
        }
        let namespace = document
            .text("/metadata/namespace")
            .unwrap_or(self.namespace);
        let namespace = if matches!(kind, "CourseSchedule" | "Grant") {
            namespace
        } else {
            ""
        };
        let name = document.text("/metadata/name").unwrap_or_default();
        if !self.seen.insert([kind, namespace, name].map(str::to_owned)) {
            return Err(fault(
                "metadata.name",
                "is given twice, and one would replace the other. Rename or remove one.".to_owned(),
            ));
        }
        match kind {
            "GpuPool" => self.manifests.pools.push(Found {
                object: self.object(&document)?,
                document,
            }),
            "Budget" => self.manifests.budgets.push(Found {
                object: self.object(&document)?,
                document,
            }),
            "CourseSchedule" => self.manifests.schedules.push(Found {
                object: self.object(&document)?,
                document,
            }),
            _ => {}
        }
        Ok(())
    }

    fn object<T: DeserializeOwned + ResourceExt>(
        &self,
        document: &Document,
    ) -> Result<T, Vec<Fault>> {
        let mut json = document.json.clone();
        json.as_object_mut().map(|fields| fields.remove("status"));
        let mut object: T = serde_json::from_value(json)
            .map_err(|error| vec![(String::new(), error.to_string())])?;
        object
            .meta_mut()
            .namespace
            .get_or_insert_with(|| self.namespace.to_owned());
        Ok(object)
    }
}

/// The API server knows a zone only in its own case.
fn misspelt_zone(name: &str) -> Option<String> {
    match Zone::named(name) {
        Ok(zone) if zone.name() == name => None,
        Ok(zone) => Some(format!(
            "{name:?} is not a time zone; did you mean {:?}?",
            zone.name()
        )),
        Err(error) => Some(error.to_string()),
    }
}
