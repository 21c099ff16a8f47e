//! Runs the real node agent on an emulated machine, at the local cluster's pace.

use std::sync::Arc;
use std::time::Duration;

use kube::Client;
use schoolbell_node_agent::metrics::Metrics;
use schoolbell_node_agent::{Agent, Config, Deadlines, IgnoredXids, Timings};
use tokio::time::sleep;

use super::hardware::Machine;
use super::mishap::Mishap;
use super::node::BEAT;
use super::nvml::Nvml;
use super::sidecar::{CONFIG_MAP, NAMESPACE};

/// Far beyond a step's second or two, so that only a mishap meets it, even on a busy machine.
const DEADLINE: Duration = Duration::from_secs(30);

pub const QUICK: Timings = Timings {
    poll: Duration::from_millis(500),
    sample: Duration::from_secs(1),
    report: Duration::from_secs(3),
    long_idle: Duration::from_secs(2),
    keep_departed: Duration::from_mins(2),
    mps_exit: Duration::from_secs(6),
    no_library: Duration::from_secs(10),
    deadlines: Deadlines {
        check: DEADLINE,
        drain: DEADLINE,
        unshare: DEADLINE,
        mig: DEADLINE,
        verify: DEADLINE,
    },
};

/// Starts the agent again whenever it exits or is killed, as a kubelet would.
pub async fn keep_running(machine: &Arc<Machine>, client: &Client, timings: Timings) {
    let config = Config {
        node: machine.name.clone(),
        plugin_namespace: NAMESPACE.to_owned(),
        plugin_config_map: CONFIG_MAP.to_owned(),
        ignored_xids: IgnoredXids::default(),
        timings,
    };
    loop {
        let killed = machine.kill_agent.notified();
        if machine.suffers(Mishap::AgentIsDown) {
            sleep(BEAT).await;
            continue;
        }
        machine.state().agent_starts += 1;
        let client = if machine.suffers(Mishap::AgentDiesAtEachWrite) {
            fatal_to_write_with(client.clone(), machine.clone())
        } else {
            client.clone()
        };
        tokio::select! {
            _ = Agent::run(client, Nvml::new(machine), config.clone(), Metrics::default()) => sleep(BEAT).await,
            () = killed => {}
        }
    }
}

fn fatal_to_write_with(client: Client, machine: Arc<Machine>) -> Client {
    let service = tower::service_fn(move |request: http::Request<kube::client::Body>| {
        let (client, machine) = (client.clone(), machine.clone());
        async move {
            let writes = request.method() != http::Method::GET;
            let response = client.send(request).await;
            if writes {
                machine.kill_agent.notify_waiters();
                std::future::pending::<()>().await;
            }
            response
        }
    });
    Client::new(service, NAMESPACE)
}
