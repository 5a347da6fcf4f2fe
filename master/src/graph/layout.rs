//! Turns a placement into boxes and lines, and bends the lines only in the gaps between ranks.

use std::collections::HashMap;

use howdah_common::diagnostic::Diagnostic;

use super::links::Links;
use super::placement::{Placements, Puzzle};
use super::route::Route;
use super::{Direction, Edge, Graph, Point};

pub const BOX_HEIGHT_PIXELS: i32 = 40;
/// Of the two lines of text, from the top of their box.
pub const BASELINE_PIXELS: [i32; 2] = [17, 32];
/// At the box, at the side of its rank, and in the lane.
const BRANCH_POINTS: usize = 3;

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
    pub fn of(graph: &Graph, widths: &[i32], direction: Direction, known: &Placements) -> Result<Self, Diagnostic> {
        let links = Links::of(graph);
        let sizes: Vec<Point> = widths.iter().map(|width| direction.turn((*width, BOX_HEIGHT_PIXELS))).collect();
        let solved = Puzzle::of(&links, &sizes).solved(known);
        let placed = Result::as_ref(&solved).map_err(Clone::clone)?;
        let ranks = Ranks::of(graph, &placed.centres, &sizes, direction);
        let frame = |(place, width): (&Place, &i32)| {
            let width = if direction == Direction::Right { place.reach * 2 } else { *width };
            let (x, y) = direction.turn((place.across, place.along));
            Frame { left: x - width / 2, top: y - BOX_HEIGHT_PIXELS / 2, width }
        };
        let boxes = ranks.places.iter().zip(widths).map(frame).collect();

        let lanes: Vec<Vec<Place>> =
            links.laid.iter().zip(&placed.bends).map(|(edge, bends)| ranks.lane(edge, bends)).collect();
        let own = links.laid.iter().zip(&lanes).filter(|(edge, _)| edge.is_shown);
        let branch = |&(edge, trunk): &(Edge, usize)| ranks.branch(edge, &links.laid[trunk], &lanes[trunk]);
        let mut routes: Vec<Route> = own.map(|(edge, lane)| ranks.route(*edge, lane)).collect();
        routes.extend(links.branches.iter().map(branch));
        routes.sort_by_key(|route| route.edge.is_taken);
        let (width, height) = direction.turn(placed.size);
        Ok(Self { width, height, boxes, routes })
    }
}

impl Ranks {
    fn of(graph: &Graph, centres: &[Point], sizes: &[Point], direction: Direction) -> Self {
        let (mut places, mut reaches) = (Vec::new(), HashMap::new());
        for (&(across, along), (_, length)) in centres.iter().zip(sizes) {
            places.push(Place { across, along, reach: length / 2 });
            let reach = reaches.entry(along).or_insert(0);
            *reach = (length / 2).max(*reach);
        }
        // Actions that run side by side line up.
        let actions = places.iter_mut().zip(&graph.vertices).filter(|(_, vertex)| vertex.is_action);
        actions.for_each(|(place, _)| place.reach = reaches[&place.along]);
        Self { places, reaches, direction }
    }

    /// Where an edge crosses the ranks between its ends.
    fn lane(&self, edge: &Edge, bends: &[Point]) -> Vec<Place> {
        let crossing = |&(across, along): &Point| Some(Place { across, along, reach: *self.reaches.get(&along)? });
        bends.iter().filter_map(crossing).filter(self.is_within(edge)).collect()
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
