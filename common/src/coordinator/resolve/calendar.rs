//! Resolves a coordinator's frequency, times, zone and controls.

use super::Resolver;
use crate::calendar::Unit;
use crate::coordinator::context::Place;
use crate::coordinator::header::{self, Frequency, Header};
use crate::xml::{Element, Node};

impl Resolver<'_> {
    pub(super) fn header(&mut self, root: &mut Element) -> Option<Header> {
        let parts = [
            self.frequency(root),
            self.time(Place::Plain, root, "start"),
            self.time(Place::Plain, root, "end"),
            self.attribute(Place::Plain, root, "timezone").map(drop),
            self.controls(root),
        ];
        parts.into_iter().collect::<Option<()>>()?;
        self.accept(Header::from_resolved(root))
    }

    /// Leaves all four controls written out, so that the job does not change with the server's defaults.
    fn controls(&mut self, root: &mut Element) -> Option<()> {
        let limits = &self.settings.coordinators;
        let written = root.child("controls").cloned().unwrap_or_else(|| root.new_child("controls"));
        let mut controls = Element { content: Vec::new(), ..written.clone() };
        let defaults = [
            ("timeout", limits.default_timeout_minutes.to_string()),
            ("concurrency", limits.default_concurrency.to_string()),
            ("execution", "FIFO".to_owned()),
            ("throttle", limits.default_throttle.to_string()),
        ];
        for (name, default) in defaults {
            let mut control = written.child(name).cloned().unwrap_or_else(|| written.new_child(name));
            let (unit, _) = self.text(if name == "timeout" { Place::Timeout } else { Place::Plain }, &mut control)?;
            let text = Some(control.trimmed_text()).filter(|text| !text.is_empty()).unwrap_or(default);
            let within =
                |number: i32, least: i32, most: i32| if (least..=most).contains(&number) { number } else { most };
            control.set_text(&match (name, text.parse::<i32>(), unit) {
                ("timeout", Ok(count), _) => {
                    let minutes_each = match unit {
                        Unit::Day => 1440,
                        Unit::Month => 30 * 1440,
                        _ => 1,
                    };
                    within(count.saturating_mul(minutes_each), 0, limits.max_timeout_minutes).to_string()
                }
                ("throttle", Ok(count), _) => within(count, 1, limits.max_throttle).to_string(),
                _ => text,
            });
            controls.push(control);
        }
        match root.child_mut("controls") {
            Some(written) => *written = controls,
            None => root.content.insert(0, Node::Element(controls)),
        }
        Some(())
    }

    pub(super) fn check_calendar(&mut self, header: &Header, root: &Element) {
        let (least, text) = (self.settings.coordinators.min_frequency_minutes, header.frequency.text());
        let first = header.schedule(self.properties, self.settings.processing_zone).first();
        let problem = match &header.frequency {
            _ if header.start >= header.end => {
                header::invalid(root, "end", root.attribute("end").unwrap_or_default(), "it is not after the start")
            }
            Frequency::Every(period) if period.unit == Unit::Minute && period.count < least => {
                header::invalid(root, "frequency", &text, &format!("this site allows none below {least} minutes"))
            }
            Frequency::Cron { .. } if first.is_none_or(|first| first >= header.end) => {
                header::invalid(root, "frequency", &text, "it does not fire between the start and the end")
            }
            _ => return,
        };
        self.report(problem);
    }
}
