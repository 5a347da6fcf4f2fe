//! Places a graph in ranks with `dugong`, a port of dagre, and bends its edges only in the gaps between ranks.

use std::collections::HashMap;

use dugong::graphlib::GraphOptions;
use dugong::{EdgeLabel, GraphLabel, LayoutError, NodeLabel, WorkControl, WorkError};
use howdah_common::diagnostic::Diagnostic;

use super::links::Links;
use super::route::Route;
use super::{Direction, Edge, Graph, Point, too_large};

pub const BOX_HEIGHT_PIXELS: i32 = 40;
/// Of the two lines of text, from the top of their box.
pub const BASELINE_PIXELS: [i32; 2] = [17, 32];
const RANK_GAP_PIXELS: f64 = 32.0;
const BOX_GAP_PIXELS: f64 = 16.0;
const LANE_GAP_PIXELS: f64 = 10.0;
const MARGIN_PIXELS: f64 = 12.0;
/// In the library's own units, of which a chain of 500 nodes takes 300,000. A tangle of as many could take minutes.
const MAX_WORK_UNITS: usize = 3_000_000;
/// At the box, at the side of its rank, and in the lane.
const BRANCH_POINTS: usize = 3;

type Placed = dugong::graphlib::Graph<NodeLabel, EdgeLabel, GraphLabel>;

pub struct Layout {
    pub width: i32,
    pub height: i32,
    /// One for each vertex.
    pub boxes: Vec<Frame>,
    /// Those that were taken come last, so that no other is drawn over them.
    pub routes: Vec<Route>,
}

#[derive(Clone, Copy)]
pub struct Frame {
    pub left: i32,
    pub top: i32,
    pub width: i32,
}

impl Frame {
    pub fn centre(self) -> i32 {
        self.left + self.width / 2
    }
}

/// The centre of a vertex, and how far it reaches from there along the direction.
#[derive(Clone, Copy)]
struct Place {
    across: i32,
    along: i32,
    reach: i32,
}

struct Ranks {
    /// One for each vertex.
    places: Vec<Place>,
    /// How far each rank's largest box reaches, by the rank's middle.
    reaches: HashMap<i32, i32>,
    direction: Direction,
}

impl Layout {
    /// `widths` has one for each vertex.
    pub fn of(graph: &Graph, widths: &[i32], direction: Direction) -> Result<Self, Diagnostic> {
        let links = Links::of(graph);
        let sizes: Vec<Point> = widths.iter().map(|width| direction.turn((*width, BOX_HEIGHT_PIXELS))).collect();
        let placed = place(&links, &sizes).map_err(|error| match error {
            LayoutError::Work(_) => too_large("its edges are too tangled"),
            other => too_large(&other.to_string()),
        })?;
        let ranks = Ranks::of(graph, &placed, &sizes, direction);
        let frame = |(place, width): (&Place, &i32)| {
            let width = if direction == Direction::Right { place.reach * 2 } else { *width };
            let (x, y) = direction.turn((place.across, place.along));
            Frame { left: x - width / 2, top: y - BOX_HEIGHT_PIXELS / 2, width }
        };
        let boxes = ranks.places.iter().zip(widths).map(frame).collect();

        let lanes: Vec<Vec<Place>> = links.laid.iter().map(|edge| ranks.lane(&placed, edge)).collect();
        let own = links.laid.iter().zip(&lanes).filter(|(edge, _)| edge.is_shown);
        let branch = |&(edge, trunk): &(Edge, usize)| ranks.branch(edge, &links.laid[trunk], &lanes[trunk]);
        let mut routes: Vec<Route> = own.map(|(edge, lane)| ranks.route(*edge, lane)).collect();
        routes.extend(links.branches.iter().map(branch));
        routes.sort_by_key(|route| route.edge.is_taken);
        let (width, height) = direction.turn((pixels(placed.graph().width), pixels(placed.graph().height)));
        Ok(Self { width, height, boxes, routes })
    }
}

/// Downwards, whatever the direction.
fn place(links: &Links, sizes: &[Point]) -> Result<Placed, LayoutError> {
    let mut placed = Placed::new(GraphOptions { multigraph: false, compound: false, directed: true });
    placed.set_graph(GraphLabel {
        ranksep: RANK_GAP_PIXELS,
        nodesep: BOX_GAP_PIXELS,
        edgesep: LANE_GAP_PIXELS,
        marginx: MARGIN_PIXELS,
        marginy: MARGIN_PIXELS,
        ..GraphLabel::default()
    });
    for (vertex, &(width, height)) in sizes.iter().enumerate() {
        let label = NodeLabel { width: width.into(), height: height.into(), ..NodeLabel::default() };
        placed.set_node(vertex.to_string(), label);
    }
    for edge in &links.laid {
        // Errors make way for the usual path.
        let weight = if edge.is_error { 1.0 } else { 2.0 };
        let label = EdgeLabel { weight, minlen: links.span(edge), ..EdgeLabel::default() };
        placed.set_edge_with_label(edge.from.to_string(), edge.to.to_string(), label);
    }
    dugong::layout_controlled(&mut placed, &mut Budget(MAX_WORK_UNITS))?;
    Ok(placed)
}

impl Ranks {
    fn of(graph: &Graph, placed: &Placed, sizes: &[Point], direction: Direction) -> Self {
        let (mut places, mut reaches) = (Vec::new(), HashMap::new());
        for (vertex, (_, length)) in sizes.iter().enumerate() {
            let (x, y) = placed.node(&vertex.to_string()).and_then(|node| node.x.zip(node.y)).unwrap_or_default();
            places.push(Place { across: pixels(x), along: pixels(y), reach: length / 2 });
            let reach = reaches.entry(pixels(y)).or_insert(0);
            *reach = (length / 2).max(*reach);
        }
        // Actions that run side by side line up.
        let actions = places.iter_mut().zip(&graph.vertices).filter(|(_, vertex)| vertex.is_action);
        actions.for_each(|(place, _)| place.reach = reaches[&place.along]);
        Self { places, reaches, direction }
    }

    /// Where an edge crosses the ranks between its ends.
    fn lane(&self, placed: &Placed, edge: &Edge) -> Vec<Place> {
        let label = placed.edge(&edge.from.to_string(), &edge.to.to_string(), None);
        let crossing = |bend: &dugong::Point| {
            let along = pixels(bend.y);
            Some(Place { across: pixels(bend.x), along, reach: *self.reaches.get(&along)? })
        };
        label.iter().flat_map(|label| &label.points).filter_map(crossing).filter(self.is_within(edge)).collect()
    }

    fn is_within(&self, edge: &Edge) -> impl Fn(&Place) -> bool + use<> {
        let (from, to) = (self.places[edge.from].along, self.places[edge.to].along);
        move |place| from.min(to) < place.along && place.along < from.max(to)
    }

    /// Crosses each rank in a straight line. The library's own bends would cut the corners of a rank's wider boxes.
    fn route(&self, edge: Edge, lane: &[Place]) -> Route {
        let (from, to) = (self.places[edge.from], self.places[edge.to]);
        // Only an edge of a loop leads back.
        let sign = (to.along - from.along).signum();
        let side = |place: Place, reach: i32| (place.across, place.along + sign * reach);
        let mut points = vec![side(from, from.reach), side(from, self.reaches[&from.along])];
        points.extend(lane.iter().flat_map(|place| [side(*place, -place.reach), side(*place, place.reach)]));
        points.extend([side(to, -self.reaches[&to.along]), side(to, -to.reach)]);
        Route { points, direction: self.direction, edge, has_arrow: true }
    }

    /// Unless it was taken, it has only the curve by which it joins or leaves the lane of its trunk.
    fn branch(&self, edge: Edge, trunk: &Edge, lane: &[Place]) -> Route {
        let lane: Vec<Place> = lane.iter().copied().filter(self.is_within(&edge)).collect();
        let mut route = self.route(edge, &lane);
        if edge.is_taken || lane.is_empty() {
            return route;
        }
        if edge.to == trunk.to {
            route.points.truncate(BRANCH_POINTS);
            route.has_arrow = false;
        } else {
            route.points.drain(..route.points.len() - BRANCH_POINTS);
        }
        route
    }
}

fn pixels(value: f64) -> i32 {
    value.round() as i32
}

struct Budget(usize);

impl WorkControl for Budget {
    fn charge(&mut self, units: usize) -> Result<(), WorkError> {
        self.0 = self.0.checked_sub(units).ok_or(WorkError::Interrupted)?;
        Ok(())
    }
}
