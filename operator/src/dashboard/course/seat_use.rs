//! What a course's students do with their seats, and how many would fit a GPU.

use std::sync::Arc;

use maud::{Markup, html};
use schoolbell_crds::{
    class_use::ClassUse,
    rightsize::{Advice, LEAST_MEASURED, Limit, Totals},
};
use schoolbell_planner::{Course, Name};

use crate::{
    dashboard::{
        parts::{
            self,
            Column::{Figure, Text},
            cell,
        },
        visit::Visit,
    },
    observe::SeenCourse,
};

pub fn sections(
    visit: &Visit<'_>,
    course: &SeenCourse,
    served: Option<&Course>,
    usage: &[ClassUse],
) -> Markup {
    let seats = seats(visit, course);
    html! {
        h2 { "Use per seat" }
        @if let Some(seats) = &seats { (seats) }
        @if !usage.is_empty() {
            h3 { "By class" }
            (by_class(visit, usage))
        } @else if seats.is_none() {
            p.note { "Nothing has been measured yet. It shows here once a pod of this course has run." }
        }
        @if let Some(served) = served {
            h2 { "Right size" }
            (right_size(visit, course, served, &Totals::of(usage, visit.now)))
        }
    }
}

fn mib(mib: Option<u64>) -> Markup {
    html! { @match mib { Some(mib) => { (mib) " MiB" } None => "none" } }
}

fn busy(percent: Option<u64>) -> Markup {
    html! { @match percent { Some(percent) => { (percent) "%" } None => "not known" } }
}

/// The seats that are taken now, by their peak, and so in no order that tells who is who.
fn seats(visit: &Visit<'_>, course: &SeenCourse) -> Option<Markup> {
    let own = visit
        .seen
        .snapshot
        .pods
        .iter()
        .filter(|it| it.course.as_ref() == Some(&course.name));
    let mut seats: Vec<_> = own
        .filter_map(|pod| Some((pod, visit.seen.use_of(&pod.id)?)))
        .collect();
    seats.sort_by_key(|(_, used)| std::cmp::Reverse(used.peak_memory_mib));
    let rows = (1..).zip(&seats).map(|(number, (pod, used))| {
        [
            html! { @if visit.shows_names() { bdi { (pod.work.user) } " " small { (pod.id.name.name) } } @else { "Seat " (number) } },
            cell(pod.node().map_or("", Name::as_str)),
            html! { @if visit.plan.over_memory.contains(&pod.id) { "▲ over its share: " } (mib(used.peak_memory_mib)) },
            busy((used.busy_seconds * 100).checked_div(used.measured_seconds)),
        ]
    });
    let columns = [
        Text("In use now"),
        Text("Node"),
        Figure("Most GPU memory"),
        Figure("Busy"),
    ];
    (!seats.is_empty()).then(|| parts::table("seats", columns, rows))
}

fn by_class(visit: &Visit<'_>, usage: &[ClassUse]) -> Markup {
    let rows = usage.iter().map(|class| {
        let totals = Totals::of(std::slice::from_ref(class), visit.now);
        let when = if class.outside_class {
            format!(
                "{} in UTC, outside class",
                visit.day(schoolbell_timetable::Zone::utc().date_of(class.start.0))
            )
        } else {
            visit.moment(class.start.0)
        };
        [
            cell(when),
            cell(totals.pods),
            mib(totals.peak_memory_mib),
            busy(totals.busy_percent()),
        ]
    });
    parts::table(
        "usage",
        [
            Text("Class"),
            Figure("Pods measured"),
            Figure("95% stayed within"),
            Figure("Busy"),
        ],
        rows,
    )
}

fn right_size(visit: &Visit<'_>, course: &SeenCourse, served: &Course, totals: &Totals) -> Markup {
    if let Some(lack) = totals.lack(LEAST_MEASURED) {
        let advice = "Run the course's material once, in class or outside it, under a TimeSlice or Exclusive profile.";
        return parts::empty(
            &format!("There is too little to advise on: {lack}."),
            advice,
        );
    }
    let nodes: Vec<_> = visit.seen.gpu_nodes.iter().map(Arc::as_ref).collect();
    let pool = visit.seen.snapshot.pool(&served.pool);
    let seats = course.object.spec.seats.unsigned_abs();
    let advice = pool
        .map(|pool| totals.advise(pool, served, seats, &nodes))
        .unwrap_or_default();
    if advice.is_empty() {
        let advice = "Set node.gpuMemory in the GpuPool, or use larger GPUs.";
        return parts::empty(
            "No node group of its profile is known to have that much GPU memory.",
            advice,
        );
    }
    let row = |it: &Advice| {
        [
            html! { (it.group) " " small { (it.gpu_model) } },
            cell(it.seats_per_gpu_now),
            cell(it.seats_per_gpu),
            cell(match it.limited_by {
                Limit::GpuMemory => "GPU memory",
                Limit::BusyTime => "busy time",
                Limit::NodeResources => "CPU and memory",
                Limit::Oversubscription => "the sum of the limits",
                Limit::MostSeats => "the most that a GPU can have",
            }),
            mib(it.gpu_memory_per_seat_mib),
            cell(it.max_seats_per_gpu),
            html! { @if let Some(now) = it.full_now { (now) " → " } (it.full) },
            html! { (it.nodes_now) " → " (it.nodes) },
            html! { (visit.money(it.saving_per_hour.abs())) @if it.saving_per_hour < 0.0 { " more" } @else { " less" } },
        ]
    };
    let columns = [
        Text("Node group"),
        Figure("Seats a GPU now"),
        Figure("Would bear"),
        Text("Limited by"),
        Figure("Memory a seat"),
        Figure("Pack to"),
        Figure("Card full"),
        Figure("Nodes"),
        Figure("Cost an hour"),
    ];
    html! {
        (parts::table("advice", columns, advice.iter().map(row)))
        p.note { "For all " (seats) " seats on that group. To take the advice, give the course a TimeSlice profile with that seatsPerGpu, gpuMemoryPerSeat and maxSeatsPerGpu, or for 1 seat an Exclusive one." }
    }
}
