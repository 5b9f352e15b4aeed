//! `onceward doctor`.

use anyhow::{Result, ensure};

use crate::{
    doctor::{self, Grade},
    output::table,
    settings::{Settings, StoreSettings},
};

pub(super) async fn run(settings: &Settings, store: &StoreSettings) -> Result<()> {
    let secret_files: Vec<_> = [&settings.admin_token_file, &store.master_key_file]
        .into_iter()
        .flatten()
        .cloned()
        .collect();
    let findings = doctor::examine(
        &store.location(settings)?,
        store.master_key()?,
        settings.folder()?.path(),
        &secret_files,
    )
    .await;
    let rows = findings.iter().map(|finding| {
        let grade = match finding.grade {
            Grade::Ok => "ok",
            Grade::Warning => "warning",
            Grade::Problem => "PROBLEM",
        };
        [grade.to_owned(), finding.subject.clone(), finding.detail.clone()]
    });
    settings.show(&findings, |_| table(["RESULT", "CHECK", "DETAIL"], rows, ""))?;
    ensure!(
        findings.iter().all(|finding| finding.grade != Grade::Problem),
        "not every check passed"
    );
    Ok(())
}
