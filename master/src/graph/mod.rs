//! A workflow's graph, with the status of each node, as DOT, SVG or PNG, and as markup for the console.

mod inline;
mod layout;
mod links;
mod outline;
mod placement;
mod raster;
mod recent;
mod route;
#[cfg(test)]
mod tests;
mod text;
mod tiles;

use howdah_common::code::Code;
use howdah_common::diagnostic::Diagnostic;
use howdah_common::workflow::{Definition, START};
use howdah_proto::api::{self, get_graph_request::Format};
use howdah_proto::model::NodeStatus;

pub use self::inline::Drawings;
use self::layout::Layout;
use self::outline::Outline;
pub use self::outline::Progress;
use self::placement::Placements;

const MAX_PICTURE_NODES: usize = 500;
/// Of the API's pictures, whose font has one width.
const CHARACTER_WIDTH_PIXELS: i32 = 8;

type Point = (i32, i32);

/// The way from the start to the end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Down,
    Right,
}

impl Direction {
    /// Turns (x, y) into (across, along), and back.
    fn turn(self, (first, second): Point) -> Point {
        if self == Self::Down { (first, second) } else { (second, first) }
    }
}

struct Graph<'a> {
    vertices: Vec<Vertex<'a>>,
    edges: Vec<Edge>,
}

struct Vertex<'a> {
    name: &'a str,
    kind: &'a str,
    is_action: bool,
    /// Unset if the job has not reached it.
    status: Option<NodeStatus>,
}

#[derive(Clone, Copy)]
struct Edge {
    from: usize,
    to: usize,
    is_error: bool,
    is_taken: bool,
    is_shown: bool,
}

/// Errors that lead to a kill node clutter most graphs, so they are drawn only with `show_kill`.
pub fn draw(
    definition: &Definition,
    reached: &[api::Node],
    format: Format,
    show_kill: bool,
) -> Result<api::Graph, Diagnostic> {
    let outline = Outline::of(definition);
    let graph = Graph::of(&outline, &Progress::of(reached), show_kill);
    if format != Format::Dot && graph.vertices.len() > MAX_PICTURE_NODES {
        return Err(too_large(&format!("it has over {MAX_PICTURE_NODES} nodes")));
    }
    let (media_type, data) = match format {
        Format::Dot => ("text/plain;charset=UTF-8", text::dot(&graph).into_bytes()),
        Format::Svg => ("image/svg+xml", text::svg(&graph, &graph.picture()?).into_bytes()),
        Format::Png => ("image/png", raster::png(&graph, &graph.picture()?)?),
    };
    Ok(api::Graph { media_type: media_type.into(), data: data.into() })
}

fn too_large(cause: &str) -> Diagnostic {
    Diagnostic::error(Code::E0307, format!("the graph is too large to draw: {cause}"))
        .with_remedy("ask for the format dot, and draw that with Graphviz")
}

impl<'a> Graph<'a> {
    fn of(Outline { steps }: &'a Outline, progress: &Progress, show_kill: bool) -> Self {
        let mut graph = Self { vertices: Vec::new(), edges: Vec::new() };
        for (from, step) in steps.iter().enumerate() {
            let run = progress.0.get(&step.name);
            let status = run.map(|(status, _)| *status);
            graph.vertices.push(Vertex { name: &step.name, kind: &step.kind, is_action: step.is_action, status });
            for &(to, is_error) in &step.targets {
                let is_shown = show_kill || !is_error || !steps[to].is_kill();
                let is_taken = run.is_some_and(|(_, transition)| *transition == steps[to].name || transition == "*");
                graph.edges.push(Edge { from, to, is_error, is_taken, is_shown });
            }
        }
        graph
    }

    fn picture(&self) -> Result<Layout, Diagnostic> {
        let width = |vertex: &Vertex| {
            let characters = vertex.lines().iter().map(|line| line.chars().count()).max().unwrap_or(0);
            (characters as i32 + 4) * CHARACTER_WIDTH_PIXELS
        };
        let widths: Vec<i32> = self.vertices.iter().map(width).collect();
        Layout::of(self, &widths, Direction::Down, &Placements::default())
    }
}

impl Vertex<'_> {
    /// The name, and below it the type and the status, so that colour is not the only sign of that.
    fn lines(&self) -> [String; 2] {
        let name = if self.name == START { self.kind } else { self.name };
        let kind = Some(self.kind).filter(|kind| *kind != name);
        let details: Vec<&str> = kind.into_iter().chain(self.status.map(NodeStatus::name)).collect();
        [name.to_owned(), details.join(", ")]
    }

    fn corner_radius(&self) -> u32 {
        if self.is_action { 2 } else { 16 }
    }

    fn fill(&self) -> Ink {
        match self.status {
            None => Ink::Paper,
            Some(NodeStatus::Ok) if self.kind == "kill" => Ink::Bad,
            Some(NodeStatus::Ok) => Ink::Good,
            Some(status) if status.has_ended() => Ink::Bad,
            Some(_) => Ink::Busy,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ink {
    Paper,
    Line,
    ErrorLine,
    Good,
    Bad,
    Busy,
}

impl Ink {
    /// In the order of the variants.
    const PALETTE: [[u8; 3]; 6] =
        [[255, 255, 255], [40, 40, 40], [200, 60, 50], [200, 235, 200], [250, 205, 200], [255, 235, 170]];

    fn of_edge(is_error: bool) -> Self {
        if is_error { Self::ErrorLine } else { Self::Line }
    }

    fn hex(self) -> String {
        let [red, green, blue] = Self::PALETTE[self as usize];
        format!("#{red:02x}{green:02x}{blue:02x}")
    }
}
