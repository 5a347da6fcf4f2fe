//! Checks a definition against its schema alone, as Oozie's `validate` does.

use howdah_common::code::Code;
use howdah_common::diagnostic::{Diagnostic, Diagnostics};
use howdah_common::schema::{self, Document};
use howdah_common::settings::Settings;
use howdah_common::text;
use howdah_filesystems::{FileSystems, Uri};
use howdah_proto::api::ValidateRequest;

pub async fn validate(files: &FileSystems, settings: &Settings, request: ValidateRequest) -> Result<(), Diagnostics> {
    let ValidateRequest { user, file, xml } = request;
    let read = async || {
        let path = files.qualify(&Uri::parse(&file)?);
        files.open(&path, &user)?.read(&path, settings.max_definition_bytes as u64).await
    };
    let bytes = match xml {
        Some(xml) => xml.into(),
        None => read().await.map_err(|error| Diagnostic::error(Code::E0505, format!("cannot read {error}")))?,
    };
    let settings = settings.clone();
    let check = move || {
        let root = schema::parse(&file, &text::decode(&file, &bytes).text).map_err(|it| it.with_code(Code::E0701))?;
        let document = Document::of(&root).unwrap_or(Document::Workflow);
        schema::validate_on(&file, &root, document, |name| settings.has_site_action(name))
    };
    tokio::task::spawn_blocking(check).await.map_err(|error| Diagnostic::error(Code::E0307, error.to_string()))?
}
