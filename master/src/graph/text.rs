//! The formats that are text: DOT and SVG.

use howdah_common::xml::escape;

use super::layout::{BASELINE_PIXELS, BOX_HEIGHT_PIXELS, Layout};
use super::{Graph, Ink};

pub fn dot(graph: &Graph) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    let mut out = String::from("digraph workflow {\n  node [shape=box]\n");
    for vertex in &graph.vertices {
        let (name, label) = (quoted(vertex.name), quoted(vertex.lines().join("\n").trim_end()));
        let style = if vertex.is_action { "filled" } else { "filled,rounded" };
        out += &format!("  {name} [label={label}, style=\"{style}\", fillcolor=\"{}\"]\n", vertex.fill().hex());
    }
    for edge in graph.edges.iter().filter(|edge| edge.is_shown) {
        let [from, to] = [edge.from, edge.to].map(|vertex| quoted(graph.vertices[vertex].name));
        out += &format!("  {from} -> {to} [color=\"{}\"]\n", Ink::of_edge(edge.is_error).hex());
    }
    out + "}\n"
}

pub fn svg(graph: &Graph, layout: &Layout) -> String {
    let Layout { width, height, .. } = layout;
    let mut out = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"monospace\" font-size=\"13\" text-anchor=\"middle\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"{}\"/>\n",
        Ink::Paper.hex()
    );
    for route in &layout.routes {
        let ink = Ink::of_edge(route.edge.is_error).hex();
        out += &format!("<path d=\"{}\" fill=\"none\" stroke=\"{ink}\"/>\n", route.path());
        out.extend(route.arrow_path().map(|path| format!("<path d=\"{path}\" fill=\"{ink}\"/>\n")));
    }
    for (vertex, cell) in graph.vertices.iter().zip(&layout.boxes) {
        let (x, y, width, radius) = (cell.left, cell.top, cell.width, vertex.corner_radius());
        let (fill, stroke) = (vertex.fill().hex(), Ink::Line.hex());
        out += &format!(
            "<g class=\"node\"><rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{BOX_HEIGHT_PIXELS}\" rx=\"{radius}\" \
             fill=\"{fill}\" stroke=\"{stroke}\"/>"
        );
        for (line, baseline) in vertex.lines().iter().zip(BASELINE_PIXELS) {
            out += &format!("<text x=\"{}\" y=\"{}\">{}</text>", cell.centre(), y + baseline, escape(line));
        }
        out += "</g>\n";
    }
    out + "</svg>\n"
}
