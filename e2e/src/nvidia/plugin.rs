//! The three programs that follow the plugin's configuration, each at its own pace.

use serde_json::json;
use tokio::time::sleep;

use super::hardware::{Machine, Mig, Sharing};
use super::mishap::Mishap;
use super::node::{BEAT, NodeLabels};
use super::sidecar::ActiveConfig;

pub const DEPLOY_PLUGIN: &str = "nvidia.com/gpu.deploy.device-plugin";
pub const DEPLOY_DISCOVERY: &str = "nvidia.com/gpu.deploy.gpu-feature-discovery";
const MPS_CAPABLE: &str = "nvidia.com/mps.capable";
const MAX_MPS_CLIENTS: u32 = 48;

/// The device plugin. It is slower than the labels, so for a while they run ahead of the truth.
pub async fn serve_devices(machine: &Machine, mut labels: NodeLabels, mut config: ActiveConfig) {
    loop {
        labels.until(DEPLOY_PLUGIN, is_deployed).await;
        let sharing = current(&mut config).await;
        let serve = async {
            while !start_serving(machine, sharing) {
                sleep(BEAT * 2).await;
            }
            machine.advertise();
            std::future::pending::<()>().await;
        };
        let reload = async {
            while config.changed().await.is_ok() && machine.suffers(Mishap::PluginIgnoresChanges) {}
            sleep(BEAT).await;
            machine
                .state()
                .disturb("the device plugin was reconfigured");
        };
        tokio::select! {
            () = serve => {}
            () = reload => {}
            _ = labels.until(DEPLOY_PLUGIN, |value| !is_deployed(value)) => {}
        }
        machine.state().serving = None;
        machine.advertise();
        sleep(BEAT).await;
    }
}

/// The plugin looks at the cards only now, and forgets which were unhealthy.
fn start_serving(machine: &Machine, sharing: Sharing) -> bool {
    let mut state = machine.state();
    let has_mps = state.mps_daemon.is_some() && state.mig == Mig::Off;
    if state.driver.is_none() || (matches!(sharing, Sharing::Mps(_)) && !has_mps) {
        return false;
    }
    state.serving = Some((state.mig, sharing));
    state.unhealthy.clear();
    true
}

/// GPU Feature Discovery. Its labels echo the configuration, whatever the plugin makes of it.
pub async fn discover_features(
    machine: &Machine,
    mut labels: NodeLabels,
    mut config: ActiveConfig,
) {
    loop {
        labels.until(DEPLOY_DISCOVERY, is_deployed).await;
        let sharing = current(&mut config).await;
        let mig = machine.state().mig;
        let model = machine.card.name().replace(' ', "-");
        let (product, memory_mib) = match mig {
            Mig::Off => (model, machine.card.memory_mib()),
            Mig::Empty => (format!("{model}-MIG-INVALID"), 0),
            Mig::Cut(layout) => (format!("{model}-MIG-{}", layout.profile), layout.memory_mib),
        };
        let (strategy, suffix) = match sharing {
            Sharing::None => ("none", ""),
            Sharing::TimeSlicing(_) => ("time-slicing", "-SHARED"),
            Sharing::Mps(_) => ("mps", "-SHARED"),
        };
        let replicas = if mig == Mig::Empty {
            0
        } else {
            sharing.replicas()
        };
        let features = json!({
            "nvidia.com/gpu.product": product + suffix,
            "nvidia.com/gpu.memory": memory_mib.to_string(),
            "nvidia.com/gpu.count": (machine.count * mig.devices_per_card()).to_string(),
            "nvidia.com/gpu.replicas": replicas.to_string(),
            "nvidia.com/gpu.sharing-strategy": strategy,
            "nvidia.com/mig.capable": machine.card.has_mig().to_string(),
            MPS_CAPABLE: (strategy == "mps").to_string(),
        });
        labels.set(features).await;
        // Besides a new configuration or a restart, the real one looks again every minute.
        let cards_change = async {
            while machine.card.has_mig() && machine.state().mig == mig {
                sleep(BEAT * 5).await;
            }
        };
        tokio::select! {
            _ = config.changed() => {}
            _ = labels.until(DEPLOY_DISCOVERY, |value| !is_deployed(value)) => {}
            () = cards_change, if machine.card.has_mig() => {}
        }
    }
}

/// The MPS daemon, whose DaemonSet selects a label. It never takes up a new count while it runs.
pub async fn run_mps_daemon(machine: &Machine, mut labels: NodeLabels, mut config: ActiveConfig) {
    loop {
        labels
            .until(MPS_CAPABLE, |value| value == Some("true"))
            .await;
        sleep(BEAT).await;
        let Sharing::Mps(clients @ ..=MAX_MPS_CLIENTS) = current(&mut config).await else {
            continue;
        };
        if machine.state().mig == Mig::Off {
            let mut state = machine.state();
            (state.mps_daemon, state.exclusive_process) = (Some(clients), true);
        } else {
            machine
                .state()
                .note_harm("MPS was configured on MIG devices".to_owned());
        }
        labels
            .until(MPS_CAPABLE, |value| value != Some("true"))
            .await;
        sleep(BEAT * 3).await;
        let mut state = machine.state();
        state.disturb("the MPS daemon stopped");
        (state.mps_daemon, state.mps_server) = (None, None);
        state.exclusive_process &= state.mishaps.contains(&Mishap::MpsLeavesExclusiveMode);
    }
}

pub fn is_deployed(label: Option<&str>) -> bool {
    label.is_none_or(|value| value == "true")
}

async fn current(config: &mut ActiveConfig) -> Sharing {
    let sharing = *config
        .wait_for(Option::is_some)
        .await
        .expect("the sidecar never ends");
    sharing.expect("it was waited for")
}
