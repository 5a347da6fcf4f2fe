//! Chooses the edges that the layout library gets.
//!
//! Many long edges that share an end run in the lane of the longest. With a lane for each, the errors of n actions that
//! lead to one kill node would take n² bends.

use std::collections::BTreeMap;

use super::{Edge, Graph};

const MIN_ERRORS_TO_SHARE_A_LANE: usize = 2;
/// The few paths of a usual fork or decision read better in lanes of their own.
const MIN_OTHERS_TO_SHARE_A_LANE: usize = 6;

pub struct Links {
    /// Those that are hidden only hold their target in its place.
    pub laid: Vec<Edge>,
    /// Each with the index of the laid edge whose lane it uses.
    pub branches: Vec<(Edge, usize)>,
    /// For each vertex, the longest way to it. Hidden edges count, so that showing one moves no node to another rank.
    depths: Vec<usize>,
}

impl Links {
    pub fn of(graph: &Graph) -> Self {
        let mut links = Self { laid: Vec::new(), branches: Vec::new(), depths: depths(graph) };
        let edges = || graph.edges.iter().copied().filter(|edge| edge.from != edge.to);
        let (long, short): (Vec<_>, Vec<_>) =
            edges().filter(|edge| edge.is_shown).partition(|edge| links.span(edge) > 1);
        let unshared = links.share_lanes(long, |edge| edge.to);
        let unshared = links.share_lanes(unshared, |edge| edge.from);
        links.laid.extend(short.into_iter().chain(unshared));

        // A node that no laid edge leads to would stand beside the start.
        let mut is_held = vec![false; graph.vertices.len()];
        links.laid.iter().for_each(|edge| is_held[edge.to] = true);
        for edge in edges() {
            if links.span(&edge) == 1 && !std::mem::replace(&mut is_held[edge.to], true) {
                links.laid.push(Edge { is_shown: false, ..edge });
            }
        }
        links
    }

    /// How many ranks it goes on.
    pub fn span(&self, edge: &Edge) -> usize {
        self.depths[edge.to].saturating_sub(self.depths[edge.from]).max(1)
    }

    /// Returns the edges that have their `end` in common with too few others.
    fn share_lanes(&mut self, edges: Vec<Edge>, end: fn(&Edge) -> usize) -> Vec<Edge> {
        let (mut groups, mut unshared) = (BTreeMap::<_, Vec<Edge>>::new(), Vec::new());
        edges.into_iter().for_each(|edge| groups.entry((end(&edge), edge.is_error)).or_default().push(edge));
        for ((_, is_error), mut group) in groups {
            if group.len() < if is_error { MIN_ERRORS_TO_SHARE_A_LANE } else { MIN_OTHERS_TO_SHARE_A_LANE } {
                unshared.append(&mut group);
                continue;
            }
            group.sort_by_key(|edge| self.span(edge));
            self.laid.extend(group.pop());
            self.branches.extend(group.into_iter().map(|edge| (edge, self.laid.len() - 1)));
        }
        unshared
    }
}

/// Nodes that the start never leads to may form a loop, which stays where it is met.
fn depths(graph: &Graph) -> Vec<usize> {
    let count = graph.vertices.len();
    let (mut depths, mut unplaced_sources, mut targets) = (vec![0; count], vec![0; count], vec![Vec::new(); count]);
    for edge in &graph.edges {
        unplaced_sources[edge.to] += 1;
        targets[edge.from].push(edge.to);
    }
    let mut ready: Vec<usize> = (0..count).filter(|vertex| unplaced_sources[*vertex] == 0).collect();
    while let Some(from) = ready.pop() {
        for &to in &targets[from] {
            depths[to] = depths[to].max(depths[from] + 1);
            unplaced_sources[to] -= 1;
            ready.extend((unplaced_sources[to] == 0).then_some(to));
        }
    }
    depths
}
