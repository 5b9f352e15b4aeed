//! Reading and relabelling any record, and the upload of files.

use serde_json::json;

use crate::stripe::{
    body::{Body, Outcome},
    call::{Call, Store},
    error::Error,
    objects::record::{KINDS, Record},
    table::conditions,
};

/// The name of the objects at a path, and the id of their parent if they have one.
fn collection(path: &str) -> (&'static str, Option<&str>) {
    let path = path.trim_start_matches("/v1/");
    let kind = |wanted: &str| KINDS.iter().find(|kind| kind.0 == wanted).map(|kind| kind.1);
    match *path.split('/').collect::<Vec<_>>() {
        [parents, id, own] => (kind(&format!("{parents}/*/{own}")).unwrap_or_default(), Some(id)),
        _ => (kind(path).unwrap_or_default(), None),
    }
}

fn named(call: &Call) -> Result<Record, Error> {
    let (object, _) = collection(call.path.rsplit_once('/').unwrap_or_default().0);
    call.record(object, call.id)
}

pub(crate) fn retrieve(call: &mut Call) -> Outcome {
    named(call).map(|record| Body::of(record.into()))
}

/// Changes the labels. Other parameters have no effect.
pub(crate) fn update(call: &mut Call) -> Outcome {
    let mut record = named(call)?;
    record.labels = record.labels.updated(call.params)?;
    Ok(Body::of(call.books.records.put(record)))
}

pub(crate) fn list(call: &mut Call) -> Outcome {
    let (object, parent) = collection(call.path);
    let mut conditions = conditions(call.params);
    conditions.push(vec![("object", object.into())]);
    if object == "subscription" && call.params.get("status").is_none() {
        conditions.push(
            ["active", "incomplete", "trialing"].map(|status| ("status", status.into())).into(),
        );
    }
    conditions.extend(parent.map(|id| vec![("customer", id.into()), ("fee", id.into())]));
    call.books.records.list(call.path, call.params, &conditions)
}

pub(crate) fn create_file(call: &mut Call) -> Outcome {
    let size = call.params.integer("file[size]")?.ok_or_else(|| Error::missing_param("file"))?;
    let fields = json!({"purpose": call.params.required("purpose")?, "size": size});
    Ok(call.new_record("file", fields)?.store(call, "file.created"))
}
