//! Places boxes in ranks with `dugong`, a port of dagre. This is the slow part of a drawing.

use std::sync::Arc;

use dugong::graphlib::{Graph, GraphOptions};
use dugong::{EdgeLabel, GraphLabel, LayoutError, NodeLabel, WorkControl, WorkError};
use howdah_common::diagnostic::Diagnostic;

use super::links::Links;
use super::recent::Recent;
use super::{Edge, Point, too_large};

const RANK_GAP_PIXELS: f64 = 32.0;
const BOX_GAP_PIXELS: f64 = 16.0;
const LANE_GAP_PIXELS: f64 = 10.0;
const MARGIN_PIXELS: f64 = 12.0;
/// In the library's own units, of which a chain of 500 nodes takes 300,000. A tangle of as many could take minutes.
const MAX_WORK_UNITS: usize = 3_000_000;

/// Refusals are kept too: each has used up the whole budget.
pub type Placements = Recent<Puzzle, Result<Placement, Diagnostic>>;

/// All that a placement depends on. It is the same for most runs of a definition, however far they have come.
#[derive(PartialEq)]
pub struct Puzzle {
    /// One for each vertex.
    sizes: Vec<Point>,
    ties: Vec<Tie>,
}

#[derive(PartialEq)]
struct Tie {
    from: usize,
    to: usize,
    is_error: bool,
    ranks: usize,
}

/// Downwards, whatever the drawing's direction.
pub struct Placement {
    pub size: Point,
    /// One for each vertex.
    pub centres: Vec<Point>,
    /// For each laid edge.
    pub bends: Vec<Vec<Point>>,
}

impl Puzzle {
    pub fn of(links: &Links, sizes: &[Point]) -> Self {
        let tie = |edge: &Edge| Tie { from: edge.from, to: edge.to, is_error: edge.is_error, ranks: links.span(edge) };
        Self { sizes: sizes.to_vec(), ties: links.laid.iter().map(tie).collect() }
    }

    pub fn solved(self, known: &Placements) -> Arc<Result<Placement, Diagnostic>> {
        known.get(&self).unwrap_or_else(|| {
            let placement = self.solve().map_err(|error| match error {
                LayoutError::Work(_) => too_large("its edges are too tangled"),
                other => too_large(&other.to_string()),
            });
            known.keep(self, placement)
        })
    }

    fn solve(&self) -> Result<Placement, LayoutError> {
        let options = GraphOptions { multigraph: false, compound: false, directed: true };
        let mut placed = Graph::<NodeLabel, EdgeLabel, GraphLabel>::new(options);
        placed.set_graph(GraphLabel {
            ranksep: RANK_GAP_PIXELS,
            nodesep: BOX_GAP_PIXELS,
            edgesep: LANE_GAP_PIXELS,
            marginx: MARGIN_PIXELS,
            marginy: MARGIN_PIXELS,
            ..GraphLabel::default()
        });
        for (vertex, &(width, height)) in self.sizes.iter().enumerate() {
            let label = NodeLabel { width: width.into(), height: height.into(), ..NodeLabel::default() };
            placed.set_node(vertex.to_string(), label);
        }
        for tie in &self.ties {
            // Errors make way for the usual path.
            let weight = if tie.is_error { 1.0 } else { 2.0 };
            let label = EdgeLabel { weight, minlen: tie.ranks, ..EdgeLabel::default() };
            placed.set_edge_with_label(tie.from.to_string(), tie.to.to_string(), label);
        }
        dugong::layout_controlled(&mut placed, &mut Budget(MAX_WORK_UNITS))?;

        let centre = |vertex: usize| {
            pixels(placed.node(&vertex.to_string()).and_then(|node| node.x.zip(node.y)).unwrap_or_default())
        };
        let bends = |tie: &Tie| {
            let label = placed.edge(&tie.from.to_string(), &tie.to.to_string(), None);
            label.iter().flat_map(|label| &label.points).map(|bend| pixels((bend.x, bend.y))).collect()
        };
        Ok(Placement {
            size: pixels((placed.graph().width, placed.graph().height)),
            centres: (0..self.sizes.len()).map(centre).collect(),
            bends: self.ties.iter().map(bends).collect(),
        })
    }
}

fn pixels((x, y): (f64, f64)) -> Point {
    (x.round() as i32, y.round() as i32)
}

struct Budget(usize);

impl WorkControl for Budget {
    fn charge(&mut self, units: usize) -> Result<(), WorkError> {
        self.0 = self.0.checked_sub(units).ok_or(WorkError::Interrupted)?;
        Ok(())
    }
}
