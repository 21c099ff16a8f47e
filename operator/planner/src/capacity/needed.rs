//! The owned groups that a class keeps off where it can, as others have fewer to choose from.

use std::collections::BTreeSet;

use crate::{
    demand::{Class, Demand, Kind},
    inventory::{Inventory, NodeInfo},
    model::{Profile, Scaling},
    timeline::{Want, when_empty},
};

/// By class, a bit for each group that a later class needs cut another way. A node is cut anew only when it
/// is empty, so one notebook that is left open there would have to be ended. Until its warm-up, a class
/// also leaves the groups that waiting work needs.
pub(super) fn by_others<'a>(demand: &Demand<'a>, inventory: &'a Inventory<'a>) -> Vec<u64> {
    let (pool, classes) = (inventory.pool, &demand.classes);
    let owned = |will_do: &dyn Fn(&'a NodeInfo<'a>) -> bool| {
        (inventory.groups.iter().take(64).rev()).fold(0_u64, |bits, it| {
            bits << 1 | u64::from(it.spec.scaling == Scaling::Fixed && will_do(&it.template))
        })
    };
    let owned_for = |profile: &Profile| {
        owned(&|it| pool.offers(profile, it.group) && it.seats_for(profile) > 0)
    };
    let last_bells = pool.profiles.iter().filter_map(|profile| {
        let last = classes.iter().rfind(|it| it.profile.name == profile.name)?;
        Some((profile, owned_for(profile), last.window.start))
    });
    let last_bells: Vec<_> = last_bells.collect();
    let has_choice = last_bells.iter().any(|it| it.1.count_ones() > 1);
    let waiting = (demand.workloads.iter()).filter(|it| has_choice && it.kind != Kind::BestEffort);
    let of_work = waiting.map(|it| {
        let (pod, profile) = it.pods[0];
        let want = Want::of(pod, profile, inventory.clock.now, inventory);
        owned(&|it| when_empty(it, &want).is_none())
    });
    let of_work: BTreeSet<u64> = of_work.collect();
    let of_class = |class: &Class<'_>| {
        let own = last_bells.iter().find(|it| it.0.name == class.profile.name);
        let own = own.map_or(0, |it| it.1);
        let later = (last_bells.iter()).filter(|(profile, _, bell)| {
            profile.cut != class.profile.cut && *bell >= class.window.end
        });
        let others = (later.map(|it| &it.1)).chain(of_work.iter().filter(|_| !class.is_active()));
        (others.filter(|groups| own & !*groups != 0)).fold(0, |bits, groups| bits | groups)
    };
    classes.iter().map(of_class).collect()
}
