//! Whose budget pays for a rented node's idle time.

use crate::{
    model::{Name, Node, Payer},
    quota::Tree,
    timeline::{Holder, Machine, Reservation, Timeline},
};

/// A budget that pays goes on doing so while it has work there, and then until other work keeps the node up.
pub(crate) fn payer_of(
    machine: &Machine<'_>,
    timeline: &Timeline<'_>,
    tree: &Tree<'_>,
) -> Option<Payer> {
    if !machine.info.is_rented {
        return None;
    }
    let recorded = machine.info.node.and_then(Node::payer);
    let keeps_it_up = |it: &&Reservation<'_>| {
        it.gang()
            .is_none_or(|id| !timeline.gangs()[id].is_best_effort)
    };
    let first = machine.live().filter(keeps_it_up).min_by_key(|it| {
        let top = top_of(it, tree);
        let class = it.class.map_or(usize::MAX, |class| class.id);
        (recorded.is_none_or(|it| it.budget != *top), class, top)
    });
    let is_kept_by_strangers = || {
        machine
            .reservations
            .iter()
            .any(|it| it.holder == Holder::Foreign)
    };
    match first {
        Some(it) => Some(payer_for(it, tree)),
        None => recorded.filter(|_| !is_kept_by_strangers()).cloned(),
    }
}

pub(super) fn payer_for(reservation: &Reservation<'_>, tree: &Tree<'_>) -> Payer {
    Payer {
        budget: top_of(reservation, tree).clone(),
        class: (reservation.class).map(|it| (it.course.name.clone(), it.window.start)),
    }
}

fn top_of<'a>(reservation: &Reservation<'a>, tree: &'a Tree<'_>) -> &'a Name {
    let own = reservation.charged_to;
    tree.top(own).map_or(own, |id| &tree[id].name)
}
