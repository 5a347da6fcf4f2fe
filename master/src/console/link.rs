//! Links between views. They are only ever a query, so no text can make one lead to another site or to a script.

use std::fmt;

use axum::response::{IntoResponse, Redirect, Response};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Link(Vec<(String, String)>);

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
        let (mut pairs, value) = (self.0.clone(), value.to_string());
        pairs.retain(|pair| pair.0 != name);
        pairs.extend((!value.is_empty()).then(|| (name.to_owned(), value)));
        Self(pairs)
    }

    #[must_use]
    pub fn keeping(&self, names: &[&str]) -> Self {
        Self(self.0.iter().filter(|pair| names.contains(&pair.0.as_str())).cloned().collect())
    }

    pub fn redirect(&self) -> Response {
        Redirect::to(&self.to_string()).into_response()
    }

    /// For a form that leads here, with fields of its own added.
    pub fn hidden_fields(&self) -> maud::Markup {
        maud::html! { @for (name, value) in &self.0 { input type="hidden" name=(name) value=(value); } }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish();
        // A query may hold `@`, and a pasted link then shows a slot's id as Oozie spells it.
        write!(out, "?{}", query.replace("%40", "@"))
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
