//! The owned nodes that a class keeps off where it can. A node is cut anew only when it is empty, so one
//! notebook that is left open there would have to be ended.

use crate::{
    demand::Class,
    inventory::Inventory,
    model::{Profile, Scaling},
};

/// By class, a bit for each owned group that a later class needs cut another way, with fewer to choose from.
pub(super) fn later(classes: &[Class<'_>], inventory: &Inventory<'_>) -> Vec<u64> {
    let pool = inventory.pool;
    let owned_for = |profile: &Profile| {
        (inventory.groups.iter().take(64).rev()).fold(0_u64, |bits, it| {
            let can_run = pool.offers(profile, it.spec) && it.template.seats_for(profile) > 0;
            bits << 1 | u64::from(can_run && it.spec.scaling == Scaling::Fixed)
        })
    };
    let last_bells = pool.profiles.iter().filter_map(|profile| {
        let last = classes.iter().rfind(|it| it.profile.name == profile.name)?;
        Some((profile, owned_for(profile), last.window.start))
    });
    let last_bells: Vec<_> = last_bells.collect();
    let of_class = |class: &Class<'_>| {
        let own = last_bells.iter().find(|it| it.0.name == class.profile.name);
        let own = own.map_or(0, |it| it.1);
        let later = last_bells.iter().filter(|(profile, groups, bell)| {
            profile.cut != class.profile.cut && *bell >= class.window.end && own & !groups != 0
        });
        later.fold(0, |bits, (_, groups, _)| bits | groups)
    };
    classes.iter().map(of_class).collect()
}
