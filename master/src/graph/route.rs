//! The line of one edge: as a path for SVG, and as straight pieces for PNG.

use super::{Direction, Edge, Point};

const ARROW_LENGTH_PIXELS: i32 = 7;
const ARROW_HALF_WIDTH_PIXELS: i32 = 4;
const PIECES_IN_A_CURVE: i32 = 12;

pub struct Route {
    /// Across the direction and along it. The line passes each of them parallel to the direction.
    pub points: Vec<Point>,
    pub direction: Direction,
    pub edge: Edge,
    /// One that ends in the lane of another has none.
    pub has_arrow: bool,
}

impl Route {
    pub fn path(&self) -> String {
        let mut path = String::new();
        for [(x0, y0), (x1, y1), (x2, y2), (x, y)] in self.curves() {
            if path.is_empty() {
                path += &format!("M{x0} {y0}");
            }
            path += &if x0 == x || y0 == y { format!("L{x} {y}") } else { format!("C{x1} {y1} {x2} {y2} {x} {y}") };
        }
        path
    }

    pub fn pieces(&self) -> Vec<Point> {
        let sample = |curve: [Point; 4], step: i32| {
            let t = f64::from(step) / f64::from(PIECES_IN_A_CURVE);
            let weights = [(1.0 - t).powi(3), 3.0 * t * (1.0 - t).powi(2), 3.0 * t * t * (1.0 - t), t.powi(3)];
            let blend = |values: [i32; 4]| values.iter().zip(weights).map(|(v, w)| f64::from(*v) * w).sum::<f64>();
            (blend(curve.map(|point| point.0)).round() as i32, blend(curve.map(|point| point.1)).round() as i32)
        };
        self.curves()
            .into_iter()
            .flat_map(|curve| (0..=PIECES_IN_A_CURVE).map(move |step| sample(curve, step)))
            .collect()
    }

    pub fn arrowhead(&self) -> Option<[Point; 3]> {
        let (tip, (across, along)) = (*self.points.last()?, self.arrow_base()?);
        let corners = [tip, (across - ARROW_HALF_WIDTH_PIXELS, along), (across + ARROW_HALF_WIDTH_PIXELS, along)];
        Some(corners.map(|corner| self.direction.turn(corner)))
    }

    pub fn arrow_path(&self) -> Option<String> {
        self.arrowhead().map(|[(x1, y1), (x2, y2), (x3, y3)]| format!("M{x1} {y1}L{x2} {y2}L{x3} {y3}Z"))
    }

    fn arrow_base(&self) -> Option<Point> {
        let (first, last) = (self.points.first()?, self.points.last()?);
        self.has_arrow.then(|| (last.0, last.1 - (last.1 - first.1).signum() * ARROW_LENGTH_PIXELS))
    }

    /// Cubic Bézier curves. They stop short of the arrowhead, which a steep one would otherwise enter from the side.
    fn curves(&self) -> Vec<[Point; 4]> {
        let mut points = self.points.clone();
        if let Some((base, tip)) = self.arrow_base().zip(self.points.last()) {
            points.retain(|point| (point.1 - tip.1).abs() > ARROW_LENGTH_PIXELS);
            points.push(base);
        }
        points.dedup();
        let curve = |pair: &[Point]| {
            let middle = (pair[0].1 + pair[1].1) / 2;
            [pair[0], (pair[0].0, middle), (pair[1].0, middle), pair[1]].map(|point| self.direction.turn(point))
        };
        points.windows(2).map(curve).collect()
    }
}
