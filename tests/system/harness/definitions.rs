//! Short ways to write workflow XML.

/// Runs the actions one after another, as the nodes `a`, `b` and so on. An error leads to the kill node `fail`.
pub fn chain(actions: &[&str]) -> String {
    chain_with("", actions)
}

/// With attributes, such as `retry-max`, on every action.
pub fn chain_with(attributes: &str, actions: &[&str]) -> String {
    let mut names: Vec<_> = ('a'..='z').take(actions.len()).map(String::from).collect();
    names.push("end".to_owned());
    let nodes: String = (actions.iter().zip(names.windows(2)))
        .map(|(action, names)| {
            let [name, next] = names else { unreachable!() };
            format!("<action name='{name}' {attributes}>{action}<ok to='{next}'/><error to='fail'/></action>\n")
        })
        .collect();
    format!(
        "<workflow-app xmlns='uri:oozie:workflow:0.5' name='test'>
         <global><job-tracker>local</job-tracker><name-node>file://</name-node></global>
         <start to='a'/>
         {nodes}<kill name='fail'><message>gave up</message></kill><end name='end'/></workflow-app>"
    )
}

pub fn shell(inside: &str) -> String {
    format!("<shell xmlns='uri:oozie:shell-action:1.0'>{inside}</shell>")
}

/// Ships and runs a script of the application, and captures its output.
pub fn script(name: &str) -> String {
    shell(&format!("<exec>{name}</exec><file>{name}</file><capture-output/>"))
}

pub fn configuration(properties: &[(&str, &str)]) -> String {
    let property =
        |(name, value): &(&str, &str)| format!("<property><name>{name}</name><value>{value}</value></property>");
    format!("<configuration>{}</configuration>", properties.iter().map(property).collect::<String>())
}
