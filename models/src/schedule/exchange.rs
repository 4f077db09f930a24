//! What a schedule may know of a call.

use std::any::Any;
use std::cell::OnceCell;
use std::ops::Deref;
use std::sync::Arc;

use alltoallsim_traces::Matrix;

use crate::HostId;

/// The matrix of a call, and where its members run.
#[derive(Debug)]
pub struct Exchange {
    matrix: Arc<Matrix>,
    hosts: Vec<HostId>,
    prepared: OnceCell<Box<dyn Any>>,
}

impl Exchange {
    /// A call with a host for each member.
    pub fn new(matrix: Arc<Matrix>, hosts: Vec<HostId>) -> Self {
        Self { matrix, hosts, prepared: OnceCell::new() }
    }

    /// The host of each member.
    pub fn hosts(&self) -> &[HostId] {
        &self.hosts
    }

    /// What a schedule works out once for all the members. A call has one schedule, and that has one type here.
    pub(super) fn prepared<T: Any>(&self, prepare: impl FnOnce() -> T) -> &T {
        let prepared = self.prepared.get_or_init(|| Box::new(prepare()));
        prepared.downcast_ref().expect("a call has one schedule")
    }
}

impl Deref for Exchange {
    type Target = Matrix;

    #[inline]
    fn deref(&self) -> &Matrix {
        &self.matrix
    }
}
