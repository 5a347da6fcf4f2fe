//! Keeps a job's secrets out of what clients are shown, and puts them back into what clients return.

use howdah_common::code::Code;
use howdah_common::configuration::Configuration;
use howdah_common::diagnostic::{Diagnostic, Diagnostics, excerpt};
use howdah_common::secrets::{MASK, Secrets, is_secret};
use howdah_proto::api::{self, job::Detail};
use howdah_proto::model::{Event, Property, event::What};
use howdah_proto::worker::CopiedSecrets;

pub fn secrets_among(properties: &[Property]) -> Secrets {
    Secrets::among(properties.iter().map(|property| (property.name.as_str(), property.value.as_str())))
}

/// Those of a job's properties that hold a secret which an action has a copy of. A worker gets no other.
pub fn copied_secrets(properties: &Configuration, action_xml: &str, configuration: &Configuration) -> CopiedSecrets {
    let is_copied = |property: &(&str, &str)| {
        let secrets = Secrets::among([*property]);
        secrets.are_copied_into(action_xml) || configuration.iter().any(|(_, value)| secrets.are_copied_into(value))
    };
    let secret = properties.iter().filter(|(name, value)| is_secret(name, value));
    CopiedSecrets { properties: secret.filter(is_copied).map(|(name, value)| Property::new(name, value)).collect() }
}

pub fn hide_in_job(job: &mut api::Job, mut secrets: Secrets) {
    match &mut job.detail {
        Some(Detail::Workflow(workflow)) => {
            workflow.nodes.iter_mut().for_each(|node| secrets.hide_in_xml(&mut node.conf));
            for node in &mut workflow.nodes {
                let texts = [&mut node.reason, &mut node.error_message, &mut node.stderr_tail, &mut node.data];
                texts.into_iter().for_each(|text| secrets.hide(text));
            }
        }
        Some(Detail::Coordinator(coordinator)) => {
            for slot in &mut coordinator.slots {
                let missing = slot.missing.iter_mut().flat_map(|input| &mut input.uris);
                let texts = [&mut slot.reason, &mut slot.error_message].into_iter();
                texts.chain(missing).chain(&mut slot.outputs).for_each(|text| secrets.hide(text));
            }
        }
        Some(Detail::Bundle(_)) | None => {}
    }
    secrets.hide(&mut job.reason);
    for property in &mut job.properties {
        property.value = secrets.value(&property.name, &property.value).into_owned();
    }
}

pub fn hide_in_event(event: &mut Event, secrets: &Secrets) {
    secrets.hide(&mut event.message);
    if let Some(What::Node(node)) = &mut event.what {
        secrets.hide(&mut node.error_message);
    }
}

/// Hue reruns a job by sending back the properties that it was shown. Any other mask would reach an action as its
/// password, and so is refused.
pub fn restore(given: &[Property], stored: &Configuration) -> Result<Vec<Property>, Diagnostics> {
    let (secrets, mut restored, mut problems) = (Secrets::among(stored.iter()), given.to_vec(), Vec::new());
    for Property { name, value } in restored.iter_mut().filter(|property| property.value.contains(MASK)) {
        match stored.get(name.trim()).filter(|original| secrets.value(name.trim(), original) == value.trim()) {
            Some(original) => original.clone_into(value),
            None => problems.push(
                Diagnostic::error(Code::E0303, format!("the property {} holds the mask {MASK}", excerpt(name)))
                    .with_remedy("give its real value"),
            ),
        }
    }
    Diagnostics::check(problems).map(|()| restored)
}
