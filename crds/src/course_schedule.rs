//! When a course meets, and what its students need.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    calendar::{Calendar, CalendarStatus},
    class_use::ClassUse,
    homework::{Attendance, Homework, HomeworkStatus},
    scalars::{
        ClockTime, Cpu, Day, Duration, DurationOrNever, Memory, SEATS_MESSAGE, SEATS_RULE, ZoneName,
    },
    service::{Service, ServiceStatus},
    under_way::UnderWayStatus,
};

/// The course's timetable, and what each seat needs.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[kube(
    group = "schoolbell.dev",
    version = "v1alpha1",
    kind = "CourseSchedule",
    namespaced,
    doc = "When a course meets. Schoolbell has its GPU seats ready before each class, for pods in this namespace that carry the label schoolbell.dev/course with this name.",
    status = "CourseScheduleStatus",
    shortname = "course",
    shortname = "courses",
    category = "schoolbell",
    derive = "PartialEq",
    validation = Rule::new("size(self.metadata.name) <= 63")
        .message("metadata.name may have at most 63 characters, as students' pods carry it in a label"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "State", type_ = "string", json_path = ".status.state"),
    printcolumn(name = "Next", type_ = "string", json_path = ".status.next.start"),
    printcolumn(name = "Local-Time", type_ = "string", json_path = ".status.next.localTime"),
    printcolumn(name = "Seats", type_ = "integer", json_path = ".status.next.seats"),
    printcolumn(name = "Seats-Ready", type_ = "integer", json_path = ".status.seatsReady"),
    printcolumn(name = "Fits", type_ = "string", json_path = ".status.conditions[?(@.type==\"Fits\")].status"),
    printcolumn(name = "In-Use", type_ = "integer", json_path = ".status.seatsInUse", priority = "1"),
    printcolumn(name = "Waiting", type_ = "integer", json_path = ".status.podsWaiting", priority = "1"),
    printcolumn(name = "Lead", type_ = "string", json_path = ".status.next.lead", priority = "1"),
    printcolumn(name = "Packed-To", type_ = "integer", json_path = ".status.packedTo", priority = "1"),
    printcolumn(name = "Pool", type_ = "string", json_path = ".status.pool", priority = "1"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Problem", type_ = "string", json_path = ".status.problem")
)]
#[x_kube(
    validation = Rule::new("has(self.calendar) || has(self.homework) || (has(self.meetings) && size(self.meetings) > 0)")
        .message("a course needs a timetable: list its meetings, or set calendar or homework")
        .field_path(".meetings")
)]
#[serde(rename_all = "camelCase")]
pub struct CourseScheduleSpec {
    /// The GpuPool to use. Default: the one that the namespace's schoolbell.dev/pool label names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub pool: Option<String>,
    /// The Budget to charge. Default: the namespace's schoolbell.dev/budget label, else the nearest common ancestor of the
    /// budgets that list the namespace, else "default".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub budget: Option<String>,
    /// The pool's profile that the seats are cut by. Default: the pool's first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub profile: Option<String>,
    /// How many students to have seats ready for, from 1 to 5000. More may come, and get a seat if one can be had.
    #[x_kube(validation = Rule::new(SEATS_RULE).message(SEATS_MESSAGE))]
    pub seats: i32,
    /// How long into a class unclaimed seats are kept; Never keeps them to the end. After that a tenth of the
    /// class's seats, at least 2, and more while students keep coming, are kept spare for latecomers, who also go before other work.
    #[serde(default = "twenty_minutes")]
    pub no_show_after: DurationOrNever,
    /// What each student's pod requests. A node seats no more than fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seat_resources: Option<SeatResources>,
    /// Up to 10 images to have on each node before class. Include those of init containers and sidecars.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 10), inner(length(max = 512)))]
    #[x_kube(validation = Rule::new("self.all(image, image.matches('^[A-Za-z0-9][A-Za-z0-9._:/@+-]*$') && !image.contains('://'))")
        .message("each must be an image's name, such as registry.example/labs/vision:2027, with no blanks and no https://"))]
    pub images: Vec<String>,
    /// Secrets in this namespace with which to pull the images.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 10))]
    pub image_pull_secrets: Vec<SecretName>,
    /// The IANA zone of the times and dates here, such as America/Los_Angeles. Meetings keep their time on the wall
    /// clock when the clocks change.
    pub time_zone: ZoneName,
    /// Weekly meetings and calendar events count only inside the term. A meeting with a date always counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub term: Option<Term>,
    /// Up to 200 meetings. The seats of those that overlap add up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 200))]
    pub meetings: Vec<Meeting>,
    /// Days with no weekly meetings and no calendar events, such as a holiday.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 200))]
    pub skip: Vec<Skip>,
    /// A calendar whose events are classes, beside or instead of meetings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calendar: Option<Calendar>,
    /// Deadlines, and seats on standby for work outside class. A schedule may have this and no meetings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub homework: Option<Homework>,
    /// Up to 4 model servers that each class needs. Their seats are booked and charged as the students' are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 4))]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["deployment".into()]))]
    pub services: Vec<Service>,
    /// True books no seats. Students who have one keep it, and new pods queue as work outside class.
    #[serde(default)]
    pub suspend: bool,
}

fn twenty_minutes() -> DurationOrNever {
    "20m".into()
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct SeatResources {
    /// Cores, such as 1, 0.5 or 500m.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpu: Option<Cpu>,
    /// Main memory, such as 4Gi.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<Memory>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct SecretName {
    /// The Secret's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[x_kube(validation = Rule::new("self.start <= self.end || self.start.startsWith(self.end)").message("end must not be before start").field_path(".end"))]
pub struct Term {
    /// The first day, such as 2027-01-11.
    pub start: Day,
    /// The last day.
    pub end: Day,
}

/// One day, or a run of days.
#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[x_kube(validation = Rule::new("!has(self.to) || self.from <= self.to || self.from.startsWith(self.to)").message("to must not be before from").field_path(".to"))]
pub struct Skip {
    /// The first day to skip.
    pub from: Day,
    /// The last day to skip. Default: the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<Day>,
}

/// A class that meets each week, or once.
#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[x_kube(
    validation = Rule::new("has(self.days) != has(self.date)").message("set either days, for a weekly meeting, or date, for a single one"),
    validation = Rule::new("!has(self.except) || has(self.days)").message("except goes with days; to cancel a meeting with a date, remove it").field_path(".except")
)]
#[serde(rename_all = "camelCase")]
pub struct Meeting {
    /// The days of the week on which it starts: Mon, Tue, Wed, Thu, Fri, Sat or Sun.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 7))]
    pub days: Vec<Weekday>,
    /// The one day on which it starts, such as 2027-03-03.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date: Option<Day>,
    /// When it starts, such as "10:00".
    pub start: ClockTime,
    /// When it ends. An end at or before the start is on the next day.
    pub end: ClockTime,
    /// Dates on which this weekly meeting does not take place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 60))]
    pub except: Vec<Day>,
    /// Its seats, if not the course's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[x_kube(validation = Rule::new(SEATS_RULE).message(SEATS_MESSAGE))]
    pub seats: Option<i32>,
    /// Its profile, if not the course's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub profile: Option<String>,
    /// Its noShowAfter, if not the course's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_show_after: Option<DurationOrNever>,
    /// Only pods with this as their label schoolbell.dev/section belong to it. Default: any pod of the course does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(
        length(min = 1, max = 63),
        regex(pattern = "^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$")
    )]
    pub section: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weekday {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

/// Where the course stands with its current or next class.
#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct CourseScheduleStatus {
    /// The generation that this status is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Idle: no class is near. Warming: its seats are being prepared. Ready: they all are. InClass: it is running.
    /// Short: it lacks seats, or is known to be going to. Suspended: see spec.suspend.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    /// The pool that serves the course.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,
    /// The class that is running, else the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<NextClass>,
    /// That class's seats on nodes that are up, cut the right way and hold its images, counting those in use.
    #[serde(default)]
    pub seats_ready: u32,
    /// The seats that students hold in that class. Homework does not count.
    #[serde(default)]
    pub seats_in_use: u32,
    /// The seats on each GPU, if GPUs ran out and that class has more than its profile's seatsPerGpu.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packed_to: Option<u32>,
    /// The course's pods that wait for a seat.
    #[serde(default)]
    pub pods_waiting: u32,
    /// What most needs attention, with the way out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// Its standby seats and its next deadline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub homework: Option<HomeworkStatus>,
    /// Who came to its last 120 classes and deadlines, latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Attendance>,
    /// How each of its services stands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub services: Vec<ServiceStatus>,
    /// How the calendar was last read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calendar: Option<CalendarStatus>,
    /// The measured GPU use of the last 8 classes or days outside class, latest first. `kubectl schoolbell rightsize` reads it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub usage: Vec<ClassUse>,
    /// Where the students of its last 8 classes had their volumes, latest first. Later classes get their seats there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub zones: Vec<ClassZones>,
    /// What the classes that are running or being warmed go on by after a faulty edit. The operator reads it back after a restart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub under_way: Option<UnderWayStatus>,
    /// Ready: the schedule is understood and can be served. Stalled: it is not, and why. SeatsReady: the current or
    /// next class has its seats. Fits: by the forecast, the pool has room for every class and deadline to come.
    /// Funded: its budget, and each above that, can pay for the timetable.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["type".into()]))]
    pub conditions: Vec<Condition>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Idle,
    Warming,
    Ready,
    InClass,
    Short,
    Suspended,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct NextClass {
    /// When it starts.
    pub start: Time,
    /// When it ends.
    pub end: Time,
    /// Its seats, with those of sections that meet beside it.
    pub seats: u32,
    /// Its day and hours in the course's time zone.
    pub local_time: String,
    /// When its nodes are asked for.
    pub warm_from: Time,
    /// How long before the start that is: the pool's timing.lead, or else what has been learnt for the course's
    /// images, with time to find other seats if a node group has lately run out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub lead: Option<Duration>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct ClassZones {
    /// When the class started.
    pub start: Time,
    /// By zone, the most students at one time whose volumes were there. Empty if all could sit anywhere.
    #[serde(default)]
    pub students: BTreeMap<String, u32>,
}
