//! Resources, and the routes that lead over them.

use alltoallsim_base::{Bytes, Rate, Span, Time, index_type};

use crate::duration;

index_type!(
    /// A [`Resource`], by its place in a list of them.
    ResourceId
);
index_type!(
    /// A route in [`Routes`]. Its number depends on the order in which routes were added, so no result may.
    RouteId
);

/// Something that limits or delays the flows that cross it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resource {
    /// The payload that it carries.
    pub capacity: Rate,
    /// The time that it adds to each flow.
    pub latency: Span,
    /// Which flows share that capacity.
    pub scope: Scope,
}

/// Which flows share a resource's capacity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// All that cross it, as on a cable.
    Shared,
    /// Those of one route. It stands for a like resource on each route, and costs the solvers nothing.
    EachRoute,
    /// None: each flow may have all of it.
    EachFlow,
}

/// How a route carries its flows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    /// As copies, which always get fair shares.
    Memory,
    /// As packets, which may queue.
    Packets,
}

/// What a route is made from.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    /// The resources that it crosses, in order.
    pub resources: Vec<ResourceId>,
    /// How it carries flows.
    pub medium: Medium,
    /// Its flows' fair shares are in proportion to this. It is a whole number, so that sums of weights are exact.
    pub weight: f64,
    /// The time that it adds to each flow, besides the resources' latencies.
    pub delay: Span,
}

/// A path, with what its resources come to.
#[derive(Clone, Debug)]
pub struct Route {
    /// The time that an empty flow takes.
    pub latency: Span,
    pub(crate) medium: Medium,
    pub(crate) weight: f64,
    /// The highest rate of one flow on it.
    pub(crate) flow_cap: f64,
    /// The highest rate of all its flows together.
    pub(crate) route_cap: f64,
    delay: Span,
    /// Its resources in `Routes::crossed`.
    all: Stretch,
    /// Those of them that are shared and have a limit.
    pub(crate) contended: Stretch,
}

/// Some resources of a route, by where they stand in [`Routes`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stretch {
    start: u32,
    end: u32,
}

/// Resources, and routes over them.
#[derive(Debug)]
pub struct Routes {
    resources: Vec<Resource>,
    routes: Vec<Route>,
    crossed: Vec<ResourceId>,
}

impl Routes {
    /// These resources, with no routes yet.
    pub fn new(resources: Vec<Resource>) -> Self {
        Self { resources, routes: Vec::new(), crossed: Vec::new() }
    }

    /// Adds a route.
    pub fn add(&mut self, path: &Path) -> RouteId {
        let start = self.crossed.len() as u32;
        self.crossed.extend(&path.resources);
        let all = Stretch { start, end: self.crossed.len() as u32 };
        let is_contended = |id: &&ResourceId| {
            let resource = &self.resources[id.index()];
            resource.scope == Scope::Shared && resource.capacity != Rate::UNLIMITED
        };
        let mut contended = all;
        if !path.resources.iter().all(|id| is_contended(&id)) {
            self.crossed.extend(path.resources.iter().filter(is_contended));
            contended = Stretch { start: all.end, end: self.crossed.len() as u32 };
        }
        let Path { medium, weight, delay, .. } = *path;
        let (latency, flow_cap, route_cap) = Default::default();
        self.routes.push(Route { latency, medium, weight, flow_cap, route_cap, delay, all, contended });
        let id = RouteId::at(self.routes.len() - 1);
        self.sum_up(id);
        id
    }

    /// Gives the resources other capacities and latencies. One that had no limit must not get one.
    pub fn change_resources(&mut self, resources: Vec<Resource>) {
        self.resources = resources;
        (0..self.routes.len()).for_each(|at| self.sum_up(RouteId::at(at)));
    }

    /// Sets a route's latency and caps from its resources.
    fn sum_up(&mut self, id: RouteId) {
        let route = &mut self.routes[id.index()];
        (route.latency, route.flow_cap, route.route_cap) = (route.delay, f64::INFINITY, f64::INFINITY);
        for id in &self.crossed[route.all.start as usize..route.all.end as usize] {
            let Resource { capacity, latency, scope } = self.resources[id.index()];
            route.latency += latency;
            if scope != Scope::Shared {
                route.flow_cap = route.flow_cap.min(capacity.per_picosecond());
            }
            if scope == Scope::EachRoute {
                route.route_cap = route.route_cap.min(capacity.per_picosecond());
            }
        }
    }

    /// The resources.
    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    /// The number of routes.
    pub fn count(&self) -> usize {
        self.routes.len()
    }

    /// A route.
    #[inline]
    pub fn get(&self, id: RouteId) -> &Route {
        &self.routes[id.index()]
    }

    /// The least capacity that a route shares with other routes.
    pub fn least_shared_capacity(&self, id: RouteId) -> Rate {
        let capacities = self.contended(id).iter().map(|id| self.resources[id.index()].capacity.0);
        Rate(capacities.fold(f64::INFINITY, f64::min))
    }

    /// The rate of a flow that meets no other.
    pub fn rate_alone(&self, id: RouteId) -> Rate {
        Rate(
            self.along(self.get(id).all)
                .iter()
                .map(|id| self.resources[id.index()].capacity.0)
                .fold(f64::INFINITY, f64::min),
        )
    }

    /// The resources on a route that are shared and have a limit.
    #[inline]
    pub(crate) fn contended(&self, id: RouteId) -> &[ResourceId] {
        self.along(self.get(id).contended)
    }

    #[inline]
    pub(crate) fn along(&self, stretch: Stretch) -> &[ResourceId] {
        &self.crossed[stretch.start as usize..stretch.end as usize]
    }

    /// When bytes arrive under fair sharing, if nothing can slow them. An empty flow meets no traffic there.
    #[inline]
    pub(crate) fn fair_uncontended_arrival(&self, id: RouteId, bytes: Bytes, at: Time) -> Option<Time> {
        let route = self.get(id);
        if bytes.0 == 0 {
            return Some(at + route.latency);
        }
        let shares_nothing = route.route_cap.is_infinite() && route.contended.start == route.contended.end;
        shares_nothing.then(|| at + route.latency + duration(bytes.0 as f64, route.flow_cap))
    }
}
