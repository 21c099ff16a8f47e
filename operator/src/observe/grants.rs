//! The grants whose course is being served, or once was.

use super::Seen;

pub(super) fn add_grants(seen: &mut Seen) {
    let courses = &seen.snapshot.courses;
    let grants = seen.grants.iter().filter_map(|grant| {
        let name = grant.course_name();
        let index = courses.binary_search_by(|it| it.name.cmp(&name)).ok();
        let of_course = index.map(|it| courses[it].budget.as_str());
        Some(grant.to_grant(of_course.or_else(|| grant.status.as_ref()?.budget.as_deref())?))
    });
    seen.snapshot.grants = grants.collect();
}
