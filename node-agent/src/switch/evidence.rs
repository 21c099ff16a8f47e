//! Whether the driver, NVIDIA's labels and the kubelet all say that a node is cut a given way.
//!
//! No one of them is enough. The labels echo a configuration that the plugin may not serve, and
//! to the kubelet four time slices look like four MPS clients.

use schoolbell_crds::gpu_node::{Cut, Mode};

use super::View;
use super::labels::{
    self, MIG_CONFIG, MIG_OFF, MIG_STATE, OUR_CONFIGS, PLUGIN_CONFIG, PRODUCT, REPLICAS, SHARING,
    UNSHARED, WHOLE,
};
use crate::cgroup::Owner;
use crate::driver::{Card, Mig, Slice};

impl View<'_> {
    pub(super) fn cards(&self) -> Result<&[Card], String> {
        match self.survey {
            Ok(survey) => Ok(&survey.cards),
            Err(why) => Err(why.to_owned()),
        }
    }

    /// The node's seats if everything agrees on `cut`, or else the first disagreement.
    pub(super) fn seats_as(&self, cut: &Cut) -> Result<u32, String> {
        self.offers(self.seats_once_offered(cut)?)
    }

    /// Like [`Self::seats_as`], with no regard to the kubelet.
    pub(super) fn seats_once_offered(&self, cut: &Cut) -> Result<u32, String> {
        let seats = self.advertises(cut)?;
        let exclusive = |card: &Card| card.exclusive_process;
        let cards = self.cards()?;
        if cut.mode == Mode::Mps && !cards.iter().all(exclusive) {
            return Err("NVIDIA's MPS daemon has not taken the GPUs".to_owned());
        }
        if cut.mode != Mode::Mps && cards.iter().any(exclusive) {
            return Err("a GPU is still in MPS's exclusive compute mode".to_owned());
        }
        Ok(seats)
    }

    fn advertises(&self, cut: &Cut) -> Result<u32, String> {
        if !self.node.ready {
            return Err("the node is not Ready".to_owned());
        }
        if !has_layout(self.cards()?, cut) {
            let layout = cut.mig_profile.as_deref().unwrap_or("MIG off");
            return Err(format!("the driver does not show {layout} on every GPU"));
        }
        if !self.asks_for_layout(cut) {
            return Err(self.quote(MIG_CONFIG));
        }
        if !matches!(self.node.label(MIG_STATE), None | Some("success")) {
            return Err(self.quote(MIG_STATE));
        }
        let config = self.node.label(PLUGIN_CONFIG);
        if config
            .is_some_and(|key| key.starts_with(OUR_CONFIGS) && key != labels::plugin_config(cut))
        {
            return Err(self.quote(PLUGIN_CONFIG));
        }
        let product = self.node.label(PRODUCT).unwrap_or_default();
        let slice = product.split_once("-MIG-").map(|(_, slice)| size(slice));
        if slice != cut.mig_profile.as_deref().map(size) && product_fits(self.cards()?, cut) {
            return Err(self.quote(PRODUCT));
        }
        self.is_labelled_as(cut)
    }

    /// Whether NVIDIA's labels and the kubelet show the sharing of `cut`, on whatever MIG layout.
    pub(super) fn shares_as(&self, cut: &Cut) -> Result<u32, String> {
        self.offers(self.is_labelled_as(cut)?)
    }

    /// Returns the seats that the labels promise.
    fn is_labelled_as(&self, cut: &Cut) -> Result<u32, String> {
        if self.node.label(SHARING) != Some(labels::sharing(cut)) {
            return Err(self.quote(SHARING));
        }
        if self.replicas() != Some(labels::replicas(cut)) {
            return Err(self.quote(REPLICAS));
        }
        Ok(self.devices()? * labels::replicas(cut))
    }

    fn offers(&self, wanted: u32) -> Result<u32, String> {
        let offered = self.node.allocatable;
        if offered != wanted {
            return Err(format!(
                "the kubelet offers {offered} nvidia.com/gpu, not {wanted}"
            ));
        }
        Ok(offered)
    }

    /// The cut that the node has now, if everything agrees on one.
    pub(super) fn agreed_cut(&self) -> Option<Cut> {
        let shared = |mode| Cut {
            mode,
            seats_per_gpu: self.replicas(),
            mig_profile: None,
        };
        let cut = match (&self.cards().ok()?.first()?.mig, self.node.label(SHARING)?) {
            (Mig::On(slices), _) => Cut {
                mode: Mode::Mig,
                seats_per_gpu: None,
                mig_profile: Some(slices.first()?.profile.clone()),
            },
            (_, "time-slicing") => shared(Mode::TimeSlice),
            (_, "mps") => shared(Mode::Mps),
            _ => WHOLE,
        };
        self.seats_as(&cut).is_ok().then_some(cut)
    }

    /// The cut of a node with the cloud's own device plugin, if the driver and the kubelet bear it out.
    pub(super) fn cloud_cut(&self) -> Option<Cut> {
        let cut = labels::named_by_cloud(self.node);
        let seats = self.devices().ok()?.checked_mul(labels::replicas(&cut))?;
        (has_layout(self.cards().ok()?, &cut) && seats == self.node.allocatable).then_some(cut)
    }

    /// Whether the node should come to `cut` by itself, as when it has only just booted.
    pub(super) fn is_heading_for(&self, cut: &Cut) -> bool {
        let sharing = match (self.node.label(PLUGIN_CONFIG), self.node.label(SHARING)) {
            (Some(key), _) if key.starts_with(OUR_CONFIGS) => key == labels::plugin_config(cut),
            (_, Some(sharing)) => {
                sharing == labels::sharing(cut) && self.replicas() == Some(labels::replicas(cut))
            }
            (_, None) => cut.seats_per_gpu.is_none(),
        };
        let layout = match self.node.label(MIG_STATE) {
            None if self.node.label(MIG_CONFIG).is_some() => self.asks_for_layout(cut),
            _ => !self.needs_mig_manager(cut),
        };
        sharing && layout && !self.is_left_exclusive(cut)
    }

    /// Whether a layout has been asked for and has had no word: by a switch that is no longer on
    /// record, or as a new node's default. The answer to it would pass for one to the next.
    pub(super) fn awaits_mig_manager(&self, cut: &Cut) -> bool {
        (self.node.cordon_is_ours || self.needs_mig_manager(cut))
            && self.node.label(MIG_CONFIG).is_some()
            && self.node.label(MIG_STATE).is_none()
            && self.cards().is_ok_and(can_mig)
    }

    fn is_left_exclusive(&self, cut: &Cut) -> bool {
        cut.mode != Mode::Mps && self.is_exclusive()
    }

    pub(super) fn is_exclusive(&self) -> bool {
        (self.cards()).is_ok_and(|cards| cards.iter().any(|card| card.exclusive_process))
    }

    /// Whether the way to `cut` lies through unshared GPUs.
    pub(super) fn needs_unsharing(&self, cut: &Cut) -> bool {
        // MPS's daemon must go whatever comes next: told of a new count, it keeps the old limits.
        let mps = self.node.label(SHARING) == Some("mps")
            || (self.node.label(PLUGIN_CONFIG)).is_some_and(|key| key.contains("-mps-"));
        // If the count would stay the same, the kubelet could not show that the plugin has followed.
        let same_count = cut.seats_per_gpu.is_some() && self.replicas() == cut.seats_per_gpu;
        // Nor could it show the restart that naming an equal configuration causes. The MIG manager
        // restarts the plugin anyway, so that is done before it.
        let same_config = self.replicas() == Some(1)
            && self.node.label(PLUGIN_CONFIG) != Some(UNSHARED)
            && cut.seats_per_gpu.is_none()
            && self.needs_mig_manager(cut);
        // A paused plugin follows nothing, and starts afresh when it is resumed.
        let unseen = (same_count || same_config) && labels::paused_for_mig(self.node).is_empty();
        (mps || unseen || self.is_exclusive()) && self.survey.is_ok()
    }

    /// Whether the plugin withholds devices that nothing else on the way to `cut` would bring back.
    pub(super) fn needs_plugin_restart(&self, cut: &Cut) -> bool {
        cut.seats_per_gpu.is_none()
            && (self.seats_once_offered(cut)).is_ok_and(|all| self.node.allocatable < all)
            && labels::paused_for_mig(self.node).is_empty()
    }

    /// Whether MIG must be turned off for `cut`, which can be done with no reading of the GPUs.
    pub(super) fn must_leave_mig(&self, cut: &Cut) -> bool {
        let is_asked_on = self.node.label(MIG_CONFIG).is_some_and(|it| it != MIG_OFF);
        cut.mig_profile.is_none() && (self.mig_is_hidden || is_asked_on)
    }

    pub(super) fn needs_mig_manager(&self, cut: &Cut) -> bool {
        self.mig_is_hidden
            || self.cards().is_ok_and(|cards| !has_layout(cards, cut))
            || !self.asks_for_layout(cut)
            || !matches!(self.node.label(MIG_STATE), None | Some("success"))
    }

    /// A label that asks for another layout would be obeyed at the next reboot.
    fn asks_for_layout(&self, cut: &Cut) -> bool {
        let no_manager = self.cards().is_ok_and(|cards| !can_mig(cards));
        no_manager
            || (self.node.label(MIG_CONFIG)).is_none_or(|name| name == labels::mig_config(cut))
    }

    /// Why these GPUs can never be cut so.
    pub(super) fn refusal(&self, cut: &Cut) -> Option<String> {
        let cards = self.cards().ok()?;
        let model = &cards.first()?.model;
        let before_turing = cards.iter().any(|card| card.compute_capability < (7, 5));
        match cut.mode {
            Mode::Mig if !can_mig(cards) => Some(format!(
                "{model} has no MIG. Use time-slicing or MPS on this node group"
            )),
            Mode::Mps if before_turing && labels::replicas(cut) > 16 => Some(format!(
                "{model} takes at most 16 MPS clients. Lower seatsPerGpu"
            )),
            _ => None,
        }
    }

    /// Who still uses the GPUs. The host's own services are for the MIG manager to stop.
    pub(super) fn occupant(&self) -> Option<String> {
        if let Some(pod) = self.pods.iter().find(|pod| pod.holds_a_seat()) {
            return Some(format!("pod {} still has a GPU", pod.full_name()));
        }
        let mut processes = self.survey.ok()?.processes.iter();
        let process = processes.find(|p| !p.is_mps_server() && Owner::of(p) != Owner::Host)?;
        Some(format!(
            "process {} still uses GPU {}",
            process.pid, process.gpu
        ))
    }

    pub(super) fn mps_daemon_is_here(&self) -> bool {
        (self.pods.iter()).any(|pod| pod.seats == 0 && pod.name.contains("-mps-control-daemon-"))
    }

    /// The cards, or with MIG their slices.
    fn devices(&self) -> Result<u32, String> {
        let count = |card: &Card| match &card.mig {
            Mig::On(slices) => u32::try_from(slices.len()).unwrap_or(0),
            Mig::Off | Mig::Unsupported => 1,
        };
        Ok(self.cards()?.iter().map(count).sum())
    }

    fn replicas(&self) -> Option<u32> {
        self.node.label(REPLICAS)?.parse().ok()
    }

    pub(super) fn quote(&self, label: &str) -> String {
        format!("{label} is {}", self.node.label(label).unwrap_or("not set"))
    }
}

fn can_mig(cards: &[Card]) -> bool {
    cards.iter().all(|card| card.mig != Mig::Unsupported)
}

/// Feature discovery does not shorten a name that is too long for a label, and the label is lost.
fn product_fits(cards: &[Card], cut: &Cut) -> bool {
    let slice = (cut.mig_profile.as_ref()).map_or(0, |profile| "-MIG-".len() + profile.len());
    cards.iter().all(|card| card.model.len() + slice <= 63)
}

fn has_layout(cards: &[Card], cut: &Cut) -> bool {
    cards
        .iter()
        .all(|card| match (&card.mig, &cut.mig_profile) {
            (Mig::On(slices), Some(profile)) => {
                let fits = |slice: &Slice| size(&slice.profile) == size(profile);
                !slices.is_empty() && slices.iter().all(fits)
            }
            (Mig::Off | Mig::Unsupported, None) => true,
            _ => false,
        })
}

/// A MIG profile without its variant, which each of NVIDIA's tools spells its own way.
fn size(profile: &str) -> &str {
    profile.split_once("gb").map_or(profile, |(size, _)| size)
}
