//! Oozie's tables and label lines, which scripts cut by position, made from the server's JSON.

use serde_json::Value;

use super::dates::Dates;

const RULE_WIDTH: usize = 132;

/// Where a value comes from: a key, or a path of keys with `/` between them.
#[derive(Clone, Copy)]
pub enum Field {
    /// `-` if it is null or empty.
    Text(&'static str),
    /// As it is, and so `null` too.
    Raw(&'static str),
    Date(&'static str),
    /// The first missing file and the first missing partition of a slot.
    FirstMissing,
}

/// A title, the width that it and its values are padded to, and a field. Columns of width 0 have tabs between them.
pub type Column = (&'static str, usize, Field);
pub type Label = (&'static str, Field);

pub struct Page {
    pub text: String,
    pub dates: Dates,
}

impl Page {
    pub fn new(dates: Dates) -> Self {
        Self { text: String::new(), dates }
    }

    pub fn line(&mut self, text: &str) -> &mut Self {
        self.text.extend([text, "\n"]);
        self
    }

    pub fn rule(&mut self) -> &mut Self {
        self.line(&rule())
    }

    /// Each label is padded to `width`.
    pub fn labels(&mut self, width: usize, labels: &[Label], object: &Value) -> &mut Self {
        for (label, field) in labels {
            self.line(&format!("{label:width$}: {}", self.value(*field, object)));
        }
        self
    }

    pub fn header(&mut self, columns: &[Column]) -> &mut Self {
        self.line(&join(columns, |(title, ..)| (*title).to_owned()))
    }

    pub fn row(&mut self, columns: &[Column], object: &Value) -> &mut Self {
        self.line(&join(columns, |(.., field)| self.value(*field, object)))
    }

    /// With a rule after each.
    pub fn rows(&mut self, columns: &[Column], objects: &[Value]) -> &mut Self {
        objects.iter().fold(self, |page, object| page.row(columns, object).rule())
    }

    pub fn table(&mut self, columns: &[Column], objects: &[Value]) -> &mut Self {
        self.header(columns).rule().rows(columns, objects)
    }

    fn value(&self, field: Field, object: &Value) -> String {
        let at = |path: &str| path.split('/').fold(object, |value, key| &value[key]);
        let shown = match field {
            Field::Raw(path) => return plain(at(path)),
            Field::Text(path) => (!at(path).is_null()).then(|| plain(at(path))),
            Field::Date(path) => self.dates.show(at(path)),
            Field::FirstMissing => {
                let lists = ["missingDependencies", "pushMissingDependencies"].map(|key| at(key).as_str());
                let firsts =
                    lists.into_iter().flatten().filter(|list| !list.is_empty()).flat_map(|list| list.split('#').next());
                Some(firsts.collect::<Vec<_>>().join("#"))
            }
        };
        shown.filter(|text| !text.is_empty()).unwrap_or_else(|| "-".to_owned())
    }
}

/// A value that is too long runs into the next column, as in Oozie.
fn join(columns: &[Column], text: impl Fn(&Column) -> String) -> String {
    let cells: Vec<_> = columns.iter().map(|column| format!("{:width$}", text(column), width = column.1)).collect();
    cells.join(if columns.iter().all(|(_, width, _)| *width == 0) { "\t" } else { "" })
}

pub fn rule() -> String {
    "-".repeat(RULE_WIDTH)
}

/// Text without its quotes, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// What is not an array has no items.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
