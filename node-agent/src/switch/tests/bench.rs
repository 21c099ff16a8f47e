//! A node with one GPU whose NVIDIA software moves only when a test lets it.

use std::collections::BTreeMap;

use schoolbell_crds::gpu_node::{GpuNodeStatus, Mode, Request, Step};

use crate::config::Timings;
use crate::driver::{Card, Mig, Slice, Survey};
use crate::fixtures::{at, survey};
use crate::node::{NodeFacts, PodFacts};
use crate::switch::{Action, PluginConfigs, View, advance, leave, must_let_go};

pub type Wish = (Mode, Option<u32>, Option<&'static str>);

pub const WHOLE: Wish = (Mode::Exclusive, None, None);
pub const MIG: Wish = (Mode::Mig, None, Some("1g.10gb"));

pub const fn sliced(seats: u32) -> Wish {
    (Mode::TimeSlice, Some(seats), None)
}

pub const fn mps(seats: u32) -> Wish {
    (Mode::Mps, Some(seats), None)
}

pub struct Bench {
    pub status: GpuNodeStatus,
    pub request: Option<Request>,
    pub in_pool: bool,
    pub node: NodeFacts,
    pub pods: Vec<PodFacts>,
    pub survey: Survey,
    pub no_driver: bool,
    /// The container lacks the capability to read a GPU in MIG mode.
    pub no_mig_monitor: bool,
    pub fault: Option<&'static str>,
    /// Seats that the device plugin withholds until it takes up another configuration.
    unhealthy: u32,
    served: (&'static str, u32),
    /// What the agent knows of them.
    pub withdrawn: u32,
    pub configs: PluginConfigs,
    /// Everything that the agent has done.
    pub actions: Vec<Action>,
    seconds: i64,
}

impl Bench {
    /// A node that has booted with whole GPUs.
    pub fn new(card: Card) -> Self {
        let shared = (2..=48).flat_map(|n| [format!("time-slice-{n}"), format!("mps-{n}")]);
        let keys = shared
            .chain(["whole".into()])
            .map(|key| format!("schoolbell-{key}"));
        let mut bench = Self {
            status: GpuNodeStatus::default(),
            request: None,
            in_pool: true,
            node: NodeFacts {
                resource_version: "1".into(),
                boot_id: Some("first".into()),
                ready: true,
                unschedulable: false,
                cordon_is_ours: false,
                switched: false,
                clears_fault: false,
                allocatable: 0,
                labels: BTreeMap::new(),
            },
            pods: Vec::new(),
            survey: survey(card),
            no_driver: false,
            no_mig_monitor: false,
            fault: None,
            unhealthy: 0,
            served: ("none", 1),
            withdrawn: 0,
            configs: PluginConfigs {
                name: "gpu-operator/configs".into(),
                keys: keys.collect(),
            },
            actions: Vec::new(),
            seconds: 0,
        };
        bench.settle();
        bench
    }

    pub fn open_as(card: Card, wish: Wish) -> Self {
        let mut bench = Self::new(card);
        bench.ask(wish).settle();
        bench.actions.clear();
        bench
    }

    pub fn ask(&mut self, wish: Wish) -> &mut Self {
        self.ask_as(
            self.request.as_ref().map_or(1, |last| last.number + 1),
            wish,
        )
    }

    pub fn ask_as(&mut self, number: u64, (mode, seats_per_gpu, profile): Wish) -> &mut Self {
        self.request = Some(Request {
            number,
            mode,
            seats_per_gpu,
            mig_profile: profile.map(Into::into),
        });
        self
    }

    /// One decision. Its action is returned, not carried out.
    pub fn decide(&mut self) -> Option<Action> {
        const HIDDEN: &str = "set agent.privileged";
        let is_cut = matches!(self.survey.cards[0].mig, Mig::On(_));
        let survey = match (self.no_driver, must_let_go(&self.status, &self.node)) {
            (_, true) => Err("NVML is closed"),
            (true, _) => Err("there is no driver"),
            _ if is_cut && self.no_mig_monitor => Err(HIDDEN),
            _ => Ok(&self.survey),
        };
        let view = View {
            now: at(self.seconds),
            timings: &Timings::default(),
            node: &self.node,
            pods: &self.pods,
            survey,
            mig_is_hidden: survey == Err(HIDDEN),
            fault: self.fault,
            withdrawn: self.withdrawn,
            plugin_configs: Some(&self.configs),
        };
        if self.in_pool {
            advance(&mut self.status, self.request.as_ref(), &view)
        } else {
            leave(&mut self.status, &view)
        }
    }

    /// The agent does all that it can by itself.
    pub fn run(&mut self) -> &mut Self {
        for _ in 0..30 {
            let before = self.status.clone();
            match self.decide() {
                Some(action) => self.carry_out(action),
                None if self.status == before => return self,
                None => {}
            }
        }
        panic!("the agent never rests: {:?}", self.actions);
    }

    pub fn after_minutes(&mut self, minutes: i64) -> &mut Self {
        self.seconds += minutes * 60;
        self.run()
    }

    /// The agent and NVIDIA's software take turns, and all goes well.
    pub fn settle(&mut self) -> &mut Self {
        for _ in 0..6 {
            self.run().mig_manager_answers().plugin_follows();
        }
        self.run()
    }

    pub fn mig_manager_answers(&mut self) -> &mut Self {
        let slice = Slice {
            profile: "1g.10gb".into(),
            memory_mib: 9728,
        };
        self.survey.cards[0].mig = match (self.label("mig.config"), self.label("mig.config.state"))
        {
            (Some("all-disabled"), None) => Mig::Off,
            (Some("all-enabled"), None) => Mig::On(Vec::new()),
            (Some("all-1g.10gb"), None) => Mig::On(vec![slice; 7]),
            _ => return self,
        };
        self.set("mig.config.state", "success")
    }

    /// Feature discovery, the plugin and the MPS daemon all take up the label.
    pub fn plugin_follows(&mut self) -> &mut Self {
        let (strategy, replicas) = self.labels_follow().sharing();
        let card = &mut self.survey.cards[0];
        card.exclusive_process = strategy == "mps";
        self.node.allocatable = match &card.mig {
            Mig::On(slices) => replicas * u32::try_from(slices.len()).unwrap(),
            _ => replicas,
        };
        if std::mem::replace(&mut self.served, (strategy, replicas)) != self.served {
            self.unhealthy = 0;
        }
        self.node.allocatable -= self.unhealthy;
        self
    }

    /// The device plugin answers an XID, which the agent sees too.
    pub fn plugin_withdraws_a_seat(&mut self) -> &mut Self {
        (self.unhealthy, self.withdrawn) = (1, 1);
        self.plugin_follows()
    }

    /// Only feature discovery does.
    pub fn labels_follow(&mut self) -> &mut Self {
        let (strategy, replicas) = self.sharing();
        let card = &self.survey.cards[0];
        let is_cut = matches!(card.mig, Mig::On(_));
        let product = card.model.replace(' ', "-") + if is_cut { "-MIG-1g.10gb" } else { "" };
        self.node.labels.remove("nvidia.com/gpu.product");
        if product.len() <= 63 {
            self.set("gpu.product", &product);
        }
        self.set("gpu.sharing-strategy", strategy)
            .set("gpu.replicas", &replicas.to_string())
    }

    fn sharing(&self) -> (&'static str, u32) {
        match self
            .label("device-plugin.config")
            .and_then(|key| key.rsplit_once('-'))
        {
            Some(("schoolbell-time-slice", seats)) => ("time-slicing", seats.parse().unwrap()),
            Some(("schoolbell-mps", seats)) => ("mps", seats.parse().unwrap()),
            _ => ("none", 1),
        }
    }

    pub fn carry_out(&mut self, action: Action) {
        let node = &mut self.node;
        match &action {
            Action::Cordon => (node.unschedulable, node.cordon_is_ours) = (true, true),
            Action::Uncordon => (node.unschedulable, node.cordon_is_ours) = (false, false),
            Action::SelectPluginConfig(key) => {
                self.set("device-plugin.config", key).node.switched = true;
            }
            Action::SelectMigLayout(name) => {
                node.labels.remove("nvidia.com/mig.config.state");
                self.set("mig.config", name).node.switched = true;
            }
            Action::Resume(keys) => node
                .labels
                .extend(keys.iter().map(|key| (key.clone(), "true".into()))),
            Action::ResetComputeMode => self.survey.cards[0].exclusive_process = false,
            Action::ForgetFault => (self.fault, node.clears_fault) = (None, false),
            Action::Release => {
                node.labels.remove("nvidia.com/device-plugin.config");
                node.switched = false;
            }
        }
        self.actions.push(action);
    }

    pub fn set(&mut self, label: &str, value: &str) -> &mut Self {
        self.node
            .labels
            .insert(format!("nvidia.com/{label}"), value.into());
        self
    }

    pub fn label(&self, label: &str) -> Option<&str> {
        self.node.label(&format!("nvidia.com/{label}"))
    }

    pub fn step(&self) -> Option<Step> {
        Some(self.status.switch.as_ref()?.step)
    }

    pub fn message(&self) -> &str {
        self.status.message.as_deref().unwrap_or_default()
    }

    /// The actions so far, in a few words each.
    pub fn story(&self) -> Vec<&str> {
        (self.actions.iter())
            .map(|action| match action {
                Action::Cordon => "cordon",
                Action::Uncordon => "uncordon",
                Action::SelectPluginConfig(key) => key.trim_start_matches("schoolbell-"),
                Action::SelectMigLayout(name) => name,
                Action::Resume(_) => "resume",
                Action::ResetComputeMode => "reset compute mode",
                Action::ForgetFault => "forget fault",
                Action::Release => "release",
            })
            .collect()
    }
}
