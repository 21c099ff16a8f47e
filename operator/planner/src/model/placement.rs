//! The nodes that a pod may run on.

use std::{borrow::Cow, collections::BTreeMap, fmt, ops::BitOr};

use super::Name;

pub type Labels = BTreeMap<Name, Name>;

pub fn to_labels(texts: &BTreeMap<String, String>) -> Labels {
    let each = texts.iter();
    each.map(|(key, value)| (key.into(), value.into()))
        .collect()
}

pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
/// On a ready node, the profile that it is cut for.
pub const PROFILE_LABEL: &str = "schoolbell.dev/profile";
/// The key of a requirement on the node's name rather than on a label.
pub const NAME_FIELD: &str = "metadata.name";

/// A pod's selector, required node affinity and volumes, as alternatives of which one must hold.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Placement(pub Cow<'static, [Term]>);

/// Requirements that must all hold.
pub type Term = Vec<Requirement>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Requirement {
    pub key: String,
    pub test: Test,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    DoesNotExist,
    Above(i64),
    Below(i64),
}

impl Test {
    fn passes(&self, value: Option<&str>) -> bool {
        let listed =
            |values: &[String]| value.is_some_and(|value| values.iter().any(|v| v == value));
        let number = || value.and_then(|value| value.parse::<i64>().ok());
        match self {
            Self::In(values) => listed(values),
            Self::NotIn(values) => !listed(values),
            Self::Exists => value.is_some(),
            Self::DoesNotExist => value.is_none(),
            Self::Above(bound) => number().is_some_and(|number| number > *bound),
            Self::Below(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

impl Default for Placement {
    /// Any node. Nearly every pod has this, so they all share it.
    fn default() -> Self {
        static ANYWHERE: [Term; 1] = [Term::new()];
        Self(Cow::Borrowed(&ANYWHERE))
    }
}

impl Placement {
    pub fn only_where(key: &str, value: &str) -> Self {
        let (key, test) = (key.to_owned(), Test::In(vec![value.to_owned()]));
        Self(vec![vec![Requirement { key, test }]].into())
    }

    /// Any node but those of these names.
    pub fn not_on(nodes: Vec<String>) -> Self {
        let (key, test) = (NAME_FIELD.to_owned(), Test::NotIn(nodes));
        Self(vec![vec![Requirement { key, test }]].into())
    }

    /// The one zone that it allows, if it allows only one.
    pub fn zone(&self) -> Option<&str> {
        let mut zones = self.0.iter().map(|term| {
            term.iter().find_map(|it| match &it.test {
                Test::In(zones) if it.key == ZONE_LABEL && zones.len() == 1 => {
                    Some(zones[0].as_str())
                }
                _ => None,
            })
        });
        let first = zones.next()??;
        zones.all(|it| it == Some(first)).then_some(first)
    }

    pub fn is_anywhere(&self) -> bool {
        self.0.iter().any(Vec::is_empty)
    }

    /// The nodes that both allow.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        let mut terms = Vec::new();
        for ours in self.0.iter() {
            for theirs in other.0.iter() {
                terms.push([ours.as_slice(), theirs].concat());
            }
        }
        (Some(Self(terms.into())).filter(|it| *it != Self::default())).unwrap_or_default()
    }

    /// Whether a node passes, given the value of each of its labels.
    pub fn allows<'a>(&self, value_of: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().any(|term| {
            term.iter()
                .all(|required| required.test.passes(value_of(&required.key)))
        })
    }

    /// What is left to ask of a node that does not exist yet and of which only some labels are
    /// known, or `None` if no such node can pass.
    pub(crate) fn left_open<'a>(&self, known: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        let narrow = |term: &Term| {
            let mut open = Term::new();
            for required in term {
                let names_a_node = [HOSTNAME_LABEL, NAME_FIELD].contains(&required.key.as_str());
                // A new node's name is one that nobody has listed.
                match if names_a_node {
                    Some("")
                } else {
                    known(&required.key)
                } {
                    Some(value) if required.test.passes(Some(value)) => {}
                    Some(_) => return None,
                    None if open.contains(required) => {}
                    None => open.push(required.clone()),
                }
            }
            Some(open)
        };
        let open = Self(self.0.iter().filter_map(narrow).collect());
        if open.is_anywhere() {
            Some(Self::default())
        } else {
            Some(open).filter(|open| !open.0.is_empty())
        }
    }
}

/// Follows the word "node" in a sentence. Empty for any node.
impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phrase = |Requirement { key, test }: &Requirement| match test {
            Test::In(zones) if key == ZONE_LABEL => format!("in zone {}", zones.join(" or ")),
            Test::In(values) => format!("with {key}={}", values.join(" or ")),
            Test::NotIn(values) => format!("without {key}={}", values.join(" or ")),
            Test::Exists => format!("with {key}"),
            Test::DoesNotExist => format!("without {key}"),
            Test::Above(bound) => format!("with {key}>{bound}"),
            Test::Below(bound) => format!("with {key}<{bound}"),
        };
        let term = |term: &Term| term.iter().map(phrase).collect::<Vec<_>>().join(" and ");
        f.write_str(&self.0.iter().map(term).collect::<Vec<_>>().join(", or "))
    }
}

/// What keeps two pods off one node. Each bit stands for a host port or a rule of anti-affinity.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Marks {
    pub has: u64,
    pub shuns: u64,
}

impl Marks {
    pub fn clash_with(self, other: Self) -> bool {
        (self.has & other.shuns) | (self.shuns & other.has) != 0
    }
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            has: self.has | other.has,
            shuns: self.shuns | other.shuns,
        }
    }
}
