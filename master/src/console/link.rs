//! Links between views. They are only ever a query, so no text can make one lead to another site or to a script.

use std::fmt;

use axum::response::{IntoResponse, Redirect, Response};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Link {
    pairs: Vec<(String, String)>,
    /// The id of an element to scroll to, or empty.
    anchor: &'static str,
}

impl Link {
    pub fn home() -> Self {
        Self::default()
    }

    pub fn view(name: &str) -> Self {
        Self::home().with("view", name)
    }

    /// To a job, a slot or a node.
    pub fn job(id: &str) -> Self {
        Self::home().with("job", id)
    }

    pub fn slot(coordinator: &str, number: u64) -> Self {
        Self::job(&format!("{coordinator}@{number}"))
    }

    /// An empty value takes the parameter away.
    #[must_use]
    pub fn with(&self, name: &str, value: impl fmt::Display) -> Self {
        let (mut pairs, value) = (self.pairs.clone(), value.to_string());
        pairs.retain(|pair| pair.0 != name);
        pairs.extend((!value.is_empty()).then(|| (name.to_owned(), value)));
        Self { pairs, ..*self }
    }

    #[must_use]
    pub fn at(self, anchor: &'static str) -> Self {
        Self { anchor, ..self }
    }

    /// To the panel of one of a workflow's nodes.
    #[must_use]
    pub fn node(&self, name: &str) -> Self {
        self.with("node", name).at("node")
    }

    #[must_use]
    pub fn keeping(&self, names: &[&str]) -> Self {
        Self { pairs: self.pairs.iter().filter(|pair| names.contains(&pair.0.as_str())).cloned().collect(), ..*self }
    }

    pub fn redirect(&self) -> Response {
        Redirect::to(&self.to_string()).into_response()
    }

    /// For a form that leads here, with fields of its own added.
    pub fn hidden_fields(&self) -> maud::Markup {
        maud::html! { @for (name, value) in &self.pairs { input type="hidden" name=(name) value=(value); } }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.pairs).finish();
        // A query may hold `@`, and a pasted link then shows a slot's id as Oozie spells it.
        write!(out, "?{}{}{}", query.replace("%40", "@"), if self.anchor.is_empty() { "" } else { "#" }, self.anchor)
    }
}

impl maud::Render for Link {
    fn render_to(&self, buffer: &mut String) {
        self.to_string().render_to(buffer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_one_value() {
        let link = Link::slot("1-C", 3).with("find", "a&b=c #\"<%40").with("at", 5).with("at", "");
        assert_eq!(link.to_string(), "?job=1-C@3&find=a%26b%3Dc+%23%22%3C%2540");
        assert_eq!(link.keeping(&["job"]), Link::job("1-C@3"));
    }
}
