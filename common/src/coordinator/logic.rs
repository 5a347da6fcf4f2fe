//! `<input-logic>`: which of its inputs a slot can do without.

use super::Event;
use super::header::invalid;
use crate::code::Code;
use crate::diagnostic::{Diagnostic, excerpt};
use crate::xml::Element;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Logic {
    /// What `coord:dataIn` calls it.
    pub name: Option<String>,
    pub operator: Operator,
}

/// Inputs are given by their place among the coordinator's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Operator {
    Input(usize, Threshold),
    /// Position by position, the instance of the first input that has it.
    Combine(Vec<usize>, Threshold),
    And(Vec<Logic>),
    Or(Vec<Logic>),
}

/// When an incomplete input will do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Threshold {
    /// This many instances suffice.
    pub min: Option<u32>,
    /// But only after this long.
    pub wait_minutes: Option<u32>,
}

impl Logic {
    /// `None` if it is empty.
    pub(super) fn from_resolved(root: &Element, inputs: &[Event]) -> Result<Option<Self>, Diagnostic> {
        let parts = Self::children(root, Threshold::default(), inputs)?;
        Ok((!parts.is_empty()).then_some(Self { name: None, operator: Operator::And(parts) }))
    }

    fn children(parent: &Element, threshold: Threshold, inputs: &[Event]) -> Result<Vec<Self>, Diagnostic> {
        parent.elements().map(|child| Self::read(child, threshold, inputs)).collect()
    }

    fn read(element: &Element, inherited: Threshold, inputs: &[Event]) -> Result<Self, Diagnostic> {
        let number = |name, inherited| match element.attribute(name).filter(|text| !text.is_empty()) {
            Some(text) => match text.parse::<i32>() {
                Ok(number) => Ok(u32::try_from(number).ok()),
                Err(_) => Err(invalid(element, name, text, "it is not a whole number")),
            },
            None => Ok(inherited),
        };
        let threshold =
            Threshold { min: number("min", inherited.min)?, wait_minutes: number("wait", inherited.wait_minutes)? };
        let operator = match element.name.as_str() {
            "and" => Operator::And(Self::children(element, threshold, inputs)?),
            "or" => Operator::Or(Self::children(element, threshold, inputs)?),
            "combine" => Operator::Combine(
                element.elements().map(|child| place(child, inputs)).collect::<Result<_, _>>()?,
                threshold,
            ),
            _ => Operator::Input(place(element, inputs)?, threshold),
        };
        Ok(Self { name: element.attribute("name").map(str::to_owned), operator })
    }

    /// Itself and all within it.
    pub fn parts(&self) -> Vec<&Self> {
        match &self.operator {
            Operator::And(parts) | Operator::Or(parts) => {
                [self].into_iter().chain(parts.iter().flat_map(Self::parts)).collect()
            }
            Operator::Input(..) | Operator::Combine(..) => vec![self],
        }
    }
}

fn place(element: &Element, inputs: &[Event]) -> Result<usize, Diagnostic> {
    let name = element.attribute("dataset").unwrap_or_default();
    inputs.iter().position(|input| input.name == name).ok_or_else(|| {
        let unknown =
            Diagnostic::error(Code::E1028, format!("input-logic names \"{}\", which is no data-in", excerpt(name)));
        unknown.at(element.position).suggesting(name, inputs.iter().map(|input| input.name.as_str()))
    })
}
