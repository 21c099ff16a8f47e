//! What each kind of write needs. The files beside this one add a method for each action.

use std::sync::Arc;

use crate::{api::Writer, cache::Cache, settings::OwnPods};

pub(super) struct Executor {
    pub writer: Writer,
    /// It is given each reply.
    pub cache: Arc<Cache>,
    pub own: OwnPods,
}
