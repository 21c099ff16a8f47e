//! Has the image that limits GPU memory warmed with those of each course that needs it.

use schoolbell_planner::{Course, Name, Pool, Profile};

use super::Seen;

pub(super) fn add_image(seen: &mut Seen, image: &Name) {
    let is_limited = |it: &Profile| it.memory_limit.is_some();
    let pools = seen.snapshot.pools.iter();
    let pools: Vec<&Pool> = pools
        .filter(|it| it.profiles.iter().any(is_limited))
        .collect();
    let needs_it = |course: &Course| {
        let pool = pools.iter().find(|it| it.name == course.pool)?;
        Some(match seen.course(&course.name) {
            Some(schedule) => schedule.object.limits_memory(pool),
            // A service has one profile.
            None => is_limited(pool.profile(Some(&course.profile))?),
        })
    };
    let needs: Vec<_> = seen.snapshot.courses.iter().map(needs_it).collect();
    for (course, needs) in seen.snapshot.courses.iter_mut().zip(needs) {
        if needs == Some(true) && course.images.iter().all(|it| it != image) {
            course.images.push(image.into());
        }
    }
    seen.snapshot.limiter_image = image.clone();
}
