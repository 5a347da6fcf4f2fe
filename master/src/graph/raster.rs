//! PNG, drawn with a font of its own, so that a master needs none installed.

use std::convert::Infallible;

use embedded_graphics::mono_font::{MonoTextStyle, ascii::FONT_8X13};
use embedded_graphics::pixelcolor::Gray8;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Polyline, PrimitiveStyle, Rectangle, RoundedRectangle, Triangle};
use embedded_graphics::text::{Alignment, Text};
use howdah_common::code::Code;
use howdah_common::diagnostic::Diagnostic;

use super::layout::{BASELINE_PIXELS, BOX_HEIGHT_PIXELS, Layout};
use super::{Graph, Ink, too_large};

const MAX_PIXELS: u64 = 32_000_000;

/// One byte for each pixel. Its "shade of grey" is the place of its ink in the palette.
struct Canvas {
    size: Size,
    pixels: Vec<u8>,
}

pub fn png(graph: &Graph, layout: &Layout) -> Result<Vec<u8>, Diagnostic> {
    let size = Size::new(layout.width.unsigned_abs(), layout.height.unsigned_abs());
    let area = u64::from(size.width) * u64::from(size.height);
    if area > MAX_PIXELS {
        return Err(too_large(&format!("it would have over {MAX_PIXELS} pixels")));
    }
    let mut canvas = Canvas { size, pixels: vec![Ink::Paper as u8; area as usize] };
    let Ok(()) = canvas.paint(graph, layout);
    canvas.encode().map_err(|error| Diagnostic::error(Code::E0307, format!("cannot encode the graph: {error}")))
}

impl Canvas {
    fn paint(&mut self, graph: &Graph, layout: &Layout) -> Result<(), Infallible> {
        let shade = |ink: Ink| Gray8::new(ink as u8);
        let pen = |ink| PrimitiveStyle::with_stroke(shade(ink), 1);
        for route in &layout.routes {
            let ink = Ink::of_edge(route.edge.is_error);
            let pieces: Vec<Point> = route.pieces().into_iter().map(Point::from).collect();
            Polyline::new(&pieces).into_styled(pen(ink)).draw(self)?;
            if let Some(corners) = route.arrowhead() {
                Triangle::from_slice(&corners.map(Point::from))
                    .into_styled(PrimitiveStyle::with_fill(shade(ink)))
                    .draw(self)?;
            }
        }
        let font = MonoTextStyle::new(&FONT_8X13, shade(Ink::Line));
        for (vertex, cell) in graph.vertices.iter().zip(&layout.boxes) {
            let size = Size::new(cell.width.unsigned_abs(), BOX_HEIGHT_PIXELS.unsigned_abs());
            let frame = Rectangle::new(Point::new(cell.left, cell.top), size);
            let frame = RoundedRectangle::with_equal_corners(frame, Size::new_equal(vertex.corner_radius()));
            frame.into_styled(PrimitiveStyle::with_fill(shade(vertex.fill()))).draw(self)?;
            frame.into_styled(pen(Ink::Line)).draw(self)?;
            for (line, baseline) in vertex.lines().iter().zip(BASELINE_PIXELS) {
                let place = Point::new(cell.centre(), cell.top + baseline);
                Text::with_alignment(line, place, font, Alignment::Center).draw(self)?;
            }
        }
        Ok(())
    }

    fn encode(&self) -> Result<Vec<u8>, png::EncodingError> {
        let mut out = Vec::new();
        let mut encoder = png::Encoder::new(&mut out, self.size.width, self.size.height);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(Ink::PALETTE.as_flattened());
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.pixels)?;
        writer.finish()?;
        Ok(out)
    }
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        self.size
    }
}

impl DrawTarget for Canvas {
    type Color = Gray8;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Gray8>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        let bounds = self.bounding_box();
        for Pixel(point, shade) in pixels.into_iter().filter(|Pixel(point, _)| bounds.contains(*point)) {
            self.pixels[point.y as usize * self.size.width as usize + point.x as usize] = shade.luma();
        }
        Ok(())
    }
}
