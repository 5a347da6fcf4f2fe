//! Places a graph in rows, from the start downwards.
//!
//! An edge that skips rows runs in a lane, and all such edges to one node share it. With a lane for each, as general
//! layouts give, the errors of n actions that lead to one kill node would take n² bends.

use std::collections::{BTreeSet, HashMap};

use super::{Graph, Ink};

pub const CHARACTER_WIDTH: i32 = 8;
pub const BOX_HEIGHT: i32 = 40;
/// Of the two lines of text, from the top of their box.
pub const BASELINES: [i32; 2] = [17, 32];
const ROW_HEIGHT: i32 = 80;
const GAP: i32 = 24;
const ARROW_LENGTH: f64 = 9.0;

pub type Point = (i32, i32);

pub struct Layout {
    pub width: i32,
    pub height: i32,
    /// One for each vertex.
    pub boxes: Vec<Cell>,
    pub strokes: Vec<(Ink, Point, Point)>,
    pub arrowheads: Vec<(Ink, [Point; 3])>,
}

/// A vertex, or a lane where it crosses a row.
#[derive(Clone, Copy)]
pub struct Cell {
    row: usize,
    pub centre: i32,
    pub width: i32,
}

impl Cell {
    pub fn left(self) -> i32 {
        self.centre - self.width / 2
    }

    pub fn top(self) -> i32 {
        GAP + self.row as i32 * ROW_HEIGHT
    }
}

impl Layout {
    pub fn of(graph: &Graph) -> Self {
        let cell = |(vertex, row): (&super::Vertex, usize)| {
            let characters = vertex.lines().iter().map(|line| line.chars().count()).max().unwrap_or(0);
            Cell { row, centre: 0, width: (characters as i32 + 4) * CHARACTER_WIDTH }
        };
        let mut cells: Vec<Cell> = graph.vertices.iter().zip(rows(graph)).map(cell).collect();
        let links = route(graph, &mut cells);
        place(&mut cells, &links);

        let (mut strokes, mut arrowheads) = (BTreeSet::new(), Vec::new());
        for &(from, to, ink) in &links {
            let start = (cells[from].centre, cells[from].top() + BOX_HEIGHT);
            let end = (cells[to].centre, cells[to].top());
            strokes.insert((ink, start, end));
            if to < graph.vertices.len() {
                arrowheads.push((ink, arrowhead(start, end)));
            } else {
                strokes.insert((ink, end, (end.0, end.1 + BOX_HEIGHT)));
            }
        }
        let width = cells.iter().map(|cell| cell.left() + cell.width).max().unwrap_or(0) + GAP;
        let height = cells.iter().map(|cell| cell.top()).max().unwrap_or(0) + BOX_HEIGHT + GAP;
        cells.truncate(graph.vertices.len());
        Self { width, height, boxes: cells, strokes: strokes.into_iter().collect(), arrowheads }
    }
}

/// The longest way to each vertex. Nodes that the start never leads to may form a loop, which stays where it is met.
fn rows(graph: &Graph) -> Vec<usize> {
    let count = graph.vertices.len();
    let (mut rows, mut unplaced_sources, mut targets) = (vec![0; count], vec![0; count], vec![Vec::new(); count]);
    for edge in &graph.edges {
        unplaced_sources[edge.to] += 1;
        targets[edge.from].push(edge.to);
    }
    let mut ready: Vec<usize> = (0..count).filter(|vertex| unplaced_sources[*vertex] == 0).collect();
    while let Some(from) = ready.pop() {
        for &to in &targets[from] {
            rows[to] = rows[to].max(rows[from] + 1);
            unplaced_sources[to] -= 1;
            ready.extend((unplaced_sources[to] == 0).then_some(to));
        }
    }
    rows
}

/// Adds the lanes' cells, and cuts the edges into links between neighbouring rows.
fn route(graph: &Graph, cells: &mut Vec<Cell>) -> BTreeSet<(usize, usize, Ink)> {
    let (mut lanes, mut links) = (HashMap::new(), BTreeSet::new());
    for edge in graph.edges.iter().filter(|edge| edge.is_shown) {
        let (mut last, ink) = (edge.from, Ink::of_edge(edge.is_error));
        for row in cells[edge.from].row + 1..cells[edge.to].row {
            let lane = *lanes.entry((edge.to, edge.is_error, row)).or_insert_with(|| {
                cells.push(Cell { row, centre: 0, width: 0 });
                cells.len() - 1
            });
            links.insert((std::mem::replace(&mut last, lane), lane, ink));
        }
        links.insert((last, edge.to, ink));
    }
    links
}

/// Puts each cell as near as it can to below those that lead to it. Errors make way for the usual path.
fn place(cells: &mut [Cell], links: &BTreeSet<(usize, usize, Ink)>) {
    let mut sources = vec![Vec::new(); cells.len()];
    links.iter().for_each(|&(from, to, ink)| sources[to].push((from, ink)));
    let mut order: Vec<usize> = (0..cells.len()).collect();
    order.sort_by_key(|cell| cells[*cell].row);
    let rows: Vec<&[usize]> = order.chunk_by(|a, b| cells[*a].row == cells[*b].row).collect();
    for row in rows {
        let wish = |cell: usize| {
            let of_ink = |wanted| sources[cell].iter().filter(move |(_, ink)| *ink == wanted);
            let centres = |wanted| of_ink(wanted).map(|(from, _)| cells[*from].centre);
            match mean(centres(Ink::Line)) {
                Some(centre) => (centre, false, cell),
                None => (centres(Ink::ErrorLine).max().unwrap_or(0), true, cell),
            }
        };
        let mut wishes: Vec<_> = row.iter().map(|cell| wish(*cell)).collect();
        wishes.sort_unstable();
        let mut free_from = i32::MIN;
        for &(centre, _, cell) in &wishes {
            let half = cells[cell].width / 2;
            cells[cell].centre = centre.max(free_from + half);
            free_from = cells[cell].centre + half + GAP;
        }
        let usual = wishes.iter().filter(|(_, yields, _)| !yields);
        let drift = mean(usual.map(|&(centre, _, cell)| cells[cell].centre - centre)).unwrap_or(0);
        row.iter().for_each(|cell| cells[*cell].centre -= drift);
    }
    let shift = GAP - cells.iter().map(|cell| cell.left()).min().unwrap_or(0);
    cells.iter_mut().for_each(|cell| cell.centre += shift);
}

fn mean(values: impl Iterator<Item = i32>) -> Option<i32> {
    let (sum, count) = values.fold((0_i64, 0), |(sum, count), value| (sum + i64::from(value), count + 1));
    sum.checked_div(count).map(|mean| mean as i32)
}

fn arrowhead(start: Point, tip: Point) -> [Point; 3] {
    let angle = f64::from(start.1 - tip.1).atan2(f64::from(start.0 - tip.0));
    let barb = |angle: f64| {
        (tip.0 + (ARROW_LENGTH * angle.cos()).round() as i32, tip.1 + (ARROW_LENGTH * angle.sin()).round() as i32)
    };
    [tip, barb(angle - 0.45), barb(angle + 0.45)]
}
