//! Cuts a graph that leads to the right into tiles, so that a browser can skip the boxes that are out of sight.
//!
//! The page's policy forbids inline styles, so no tile can be given a position. They are stacked in columns instead,
//! and together cover the picture exactly.

use std::ops::Range;

use super::layout::{BOX_HEIGHT_PIXELS, Layout};

const MAX_TILE_BOXES: usize = 24;

pub struct Tile {
    pub x: Range<i32>,
    pub y: Range<i32>,
    /// Rank by rank and downwards, which is then the order of the Tab key.
    pub vertices: Vec<usize>,
}

/// A column holds whole ranks. It has several tiles only if it is one rank that is too large for a tile.
pub fn columns(layout: &Layout) -> Vec<Vec<Tile>> {
    let boxes = &layout.boxes;
    let mut order: Vec<usize> = (0..boxes.len()).collect();
    order.sort_by_key(|vertex| (boxes[*vertex].centre(), boxes[*vertex].top));
    let mut columns: Vec<Vec<usize>> = Vec::new();
    for rank in order.chunk_by(|one, other| boxes[*one].centre() == boxes[*other].centre()) {
        match columns.last_mut() {
            Some(column) if column.len() + rank.len() <= MAX_TILE_BOXES => column.extend(rank),
            _ => columns.push(rank.to_vec()),
        }
    }
    let columns: Vec<&[usize]> = columns.iter().map(Vec::as_slice).collect();
    let across = |vertex: usize| boxes[vertex].left..boxes[vertex].left + boxes[vertex].width;
    let down = |vertex: usize| boxes[vertex].top..boxes[vertex].top + BOX_HEIGHT_PIXELS;
    let stack = |(column, x): (&&[usize], Range<i32>)| {
        let parts: Vec<&[usize]> = column.chunks(MAX_TILE_BOXES).collect();
        let tiles = parts.iter().zip(shares(&parts, layout.height, down));
        tiles.map(|(part, y)| Tile { x: x.clone(), y, vertices: part.to_vec() }).collect()
    };
    columns.iter().zip(shares(&columns, layout.width, across)).map(stack).collect()
}

/// Divides a length in the middle of the gaps between the groups.
fn shares(groups: &[&[usize]], length: i32, extent: impl Fn(usize) -> Range<i32>) -> Vec<Range<i32>> {
    let cut = |pair: &[&[usize]]| {
        let end = pair[0].iter().map(|vertex| extent(*vertex).end).max().unwrap_or(0);
        let start = pair[1].iter().map(|vertex| extent(*vertex).start).min().unwrap_or(length);
        (end + start) / 2
    };
    let cuts: Vec<i32> = [0].into_iter().chain(groups.windows(2).map(cut)).chain([length]).collect();
    cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
