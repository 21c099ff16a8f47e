//! From UsageRecords to the planner's ledger, and back.
//!
//! A ledger's head is `ledger-SERIES`, and its pages are `ledger-SERIES-NUMBER`. The series is the
//! time at which it was begun, and the oldest one counts. So a backup that is restored next to a new
//! install's ledger meets no object of the same name, and takes over.

mod lines;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use kube::{Resource, core::DeserializeGuard};
use schoolbell_planner::{
    Name,
    ledger::{ClassWindow, Head, Ledger, Line, Page, Price, Second},
};

use crate::usage_record::{self as stored, FORMAT, UsageRecord, UsageRecordSpec};

/// What a record's name says of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub series: u64,
    /// `None` for the head.
    pub page: Option<u64>,
}

impl Place {
    fn of(name: &str) -> Option<Self> {
        let mut numbers = name.strip_prefix("ledger-")?.split('-').map(str::parse);
        let place = Self {
            series: numbers.next()?.ok()?,
            page: numbers.next().transpose().ok()?,
        };
        (place.to_string() == name).then_some(place)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ledger-{}", self.series)?;
        self.page.map_or(Ok(()), |page| write!(f, "-{page}"))
    }
}

/// A UsageRecord, read.
#[derive(Debug, PartialEq)]
pub struct Record {
    pub name: String,
    pub uid: String,
    pub version: String,
    pub place: Option<Place>,
    content: Result<Content, Problem>,
}

#[derive(Debug, PartialEq)]
enum Content {
    Head(Arc<Head>),
    Page(Page),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error(
        "UsageRecord {name} is in format {format}, and this version of Schoolbell reads format {FORMAT}. It is left as it is. Upgrade Schoolbell to read it."
    )]
    OtherFormat { name: String, format: u32 },
    #[error(
        "UsageRecord {name} cannot be read: {cause}. It is left as it is. Restore it from a backup, or upgrade Schoolbell if a later version wrote it."
    )]
    Unreadable { name: String, cause: String },
    #[error(
        "UsageRecord {name} is missing, so its charges are not counted. Restore it from a backup."
    )]
    Missing { name: String },
    #[error(
        "UsageRecord {name} begins a second ledger, which is not counted, as {counted} is older. Delete it and its pages."
    )]
    Superseded { name: String, counted: String },
}

impl Problem {
    /// The record that it is about.
    pub fn name(&self) -> &str {
        let (Self::OtherFormat { name, .. }
        | Self::Unreadable { name, .. }
        | Self::Missing { name }
        | Self::Superseded { name, .. }) = self;
        name
    }
}

impl Record {
    pub fn read(object: DeserializeGuard<UsageRecord>) -> Self {
        let meta = object.meta().clone();
        let name = meta.name.clone().unwrap_or_default();
        let place = Place::of(&name);
        let unreadable = |cause| Problem::Unreadable {
            name: name.clone(),
            cause,
        };
        let content = match object.0 {
            Err(invalid) => Err(unreadable(invalid.error)),
            Ok(record) if record.spec.format != FORMAT => Err(Problem::OtherFormat {
                name: name.clone(),
                format: record.spec.format,
            }),
            Ok(record) => content(record.spec, place).map_err(unreadable),
        };
        Self::with(meta, content)
    }

    /// A head that has just been written.
    pub fn of_head(meta: ObjectMeta, head: Arc<Head>) -> Self {
        Self::with(meta, Ok(Content::Head(head)))
    }

    fn with(meta: ObjectMeta, content: Result<Content, Problem>) -> Self {
        let name = meta.name.unwrap_or_default();
        Self {
            place: Place::of(&name),
            name,
            uid: meta.uid.unwrap_or_default(),
            version: meta.resource_version.unwrap_or_default(),
            content,
        }
    }

    pub fn is_readable(&self) -> bool {
        self.content.is_ok()
    }
}

fn content(spec: UsageRecordSpec, place: Option<Place>) -> Result<Content, String> {
    let lines = lines::read(&spec.lines)?;
    if lines.len() != spec.line_count as usize || !(lines.is_empty() || spec.lines.ends_with('\n'))
    {
        return Err(format!("it should have {} whole lines", spec.line_count));
    }
    let head = match (spec.head, place.map(|place| place.page)) {
        (None, Some(Some(_))) => return Ok(Content::Page(lines.into())),
        (Some(head), Some(None)) => head,
        _ => return Err("its name does not fit its content".into()),
    };
    if head.pages.iter().any(|page| *page >= head.next_page) {
        return Err("it lists a page beyond nextPage".into());
    }
    let price = |price: stored::Price| Price {
        pool: price.pool.into(),
        group: price.node_group.into(),
        per_hour: price.micro_cost_per_hour,
    };
    let class = |class: stored::Class| ClassWindow {
        course: class.course.into(),
        budget: class.budget.into(),
        profile: class.profile.into(),
        sections: class.sections.iter().map(Name::from).collect(),
        start: class.start.0.as_second(),
        span: class.warm_from.0.as_second()..class.end.0.as_second(),
    };
    Ok(Content::Head(Arc::new(Head {
        until: head.accounted_until.map(|time| time.0.as_second()),
        lines,
        pages: head.pages,
        next_page: head.next_page,
        parents: converted(head.parents),
        prices: head.prices.into_iter().map(price).collect(),
        classes: head.classes.into_iter().map(class).collect(),
    })))
}

impl UsageRecord {
    pub fn page(series: u64, number: u64, lines: &[Line]) -> Self {
        let page = Some(number);
        Self::holding(Place { series, page }, lines, None)
    }

    pub fn head(series: u64, head: &Head) -> Self {
        let time = |time: Second| Time(Timestamp::from_second(time).unwrap_or_default());
        let price = |price: &Price| stored::Price {
            pool: price.pool.to_string(),
            node_group: price.group.to_string(),
            micro_cost_per_hour: price.per_hour,
        };
        let class = |class: &ClassWindow| stored::Class {
            course: class.course.to_string(),
            budget: class.budget.to_string(),
            profile: class.profile.to_string(),
            sections: class.sections.iter().map(Name::to_string).collect(),
            warm_from: time(class.span.start),
            start: time(class.start),
            end: time(class.span.end),
        };
        let stored = stored::Head {
            accounted_until: head.until.map(time),
            pages: head.pages.clone(),
            next_page: head.next_page,
            parents: converted(head.parents.clone()),
            prices: head.prices.iter().map(price).collect(),
            classes: head.classes.iter().map(class).collect(),
        };
        Self::holding(Place { series, page: None }, &head.lines, Some(stored))
    }

    fn holding(place: Place, lines: &[Line], head: Option<stored::Head>) -> Self {
        let spec = UsageRecordSpec {
            format: FORMAT,
            head,
            line_count: u32::try_from(lines.len()).unwrap_or(u32::MAX),
            lines: lines::write(lines),
        };
        Self::new(&place.to_string(), spec)
    }
}

/// What a cluster's records come to.
#[derive(Debug, Default)]
pub struct StoredLedger {
    /// The head that counts, which may not be readable.
    pub head: Option<Arc<Record>>,
    pub ledger: Ledger,
    pub problems: Vec<Problem>,
}

impl StoredLedger {
    pub fn of(records: &[Arc<Record>]) -> Self {
        let heads = (records.iter()).filter(|it| it.place.is_some_and(|it| it.page.is_none()));
        let mut stored = Self {
            head: heads.min_by_key(|it| it.place.map(|it| it.series)).cloned(),
            ..Self::default()
        };
        let series = stored.series();
        for record in records {
            let place = record.place.filter(|place| Some(place.series) == series);
            match (&record.content, place) {
                (Err(problem), _) => stored.problems.push(problem.clone()),
                (Ok(Content::Head(head)), Some(_)) => stored.ledger.head = head.clone(),
                (Ok(Content::Head(_)), None) => stored.problems.push(Problem::Superseded {
                    name: record.name.clone(),
                    counted: stored.head.iter().map(|head| &*head.name).collect(),
                }),
                (Ok(Content::Page(lines)), place) => {
                    let number = place.and_then(|place| place.page);
                    (stored.ledger.pages).extend(number.map(|number| (number, lines.clone())));
                }
            }
        }
        let pages = (stored.ledger.missing().map(Some)).filter_map(|page| {
            Some(Place {
                series: series?,
                page,
            })
        });
        let heads = (records.iter().filter_map(|it| it.place)).map(|it| Place { page: None, ..it });
        let needed: BTreeSet<String> = pages.chain(heads).map(|it| it.to_string()).collect();
        let missing =
            (needed.into_iter()).filter(|name| !records.iter().any(|it| it.name == *name));
        (stored.problems).extend(missing.map(|name| Problem::Missing { name }));
        stored
    }

    /// Whether every record that should count can be read.
    pub fn is_whole(&self) -> bool {
        (self.problems.iter()).all(|problem| matches!(problem, Problem::Superseded { .. }))
    }

    pub fn series(&self) -> Option<u64> {
        Some(self.head.as_ref()?.place?.series)
    }
}

fn converted<A, B: From<A> + Ord>(parents: BTreeMap<A, A>) -> BTreeMap<B, B> {
    let each = parents.into_iter();
    each.map(|(budget, parent)| (budget.into(), parent.into()))
        .collect()
}
