//! Adds what the store knows of a request's payer.

use std::sync::Arc;

use crate::{
    access::Account,
    calls::{Alias, Counterparty, Movement},
    rule::{customer_name, salted_email},
    storage::{Tx, TxResult},
};

/// Two customers who were created with one e-mail address are one payer.
pub(crate) fn with_known_email(
    tx: &mut dyn Tx,
    account: &Account,
    movement: &Arc<Movement>,
) -> TxResult<Arc<Movement>> {
    let Some(content) = movement.content.as_ref().or(movement.offer.as_ref()) else {
        return Ok(movement.clone());
    };
    let salted = |alias: &Alias| match alias {
        Alias::Email(email) => Alias::Email(salted_email(account, *email)),
        Alias::Card(_) => alias.clone(),
    };
    let mut known_by: Vec<Alias> = content.known_by.iter().map(salted).collect();
    if let Counterparty::Customer(id) = &content.counterparty {
        let email = tx.email(customer_name(account, id))?.map(Alias::Email);
        known_by.extend(email.filter(|own| !known_by.contains(own)));
    }
    let mut known = movement.clone();
    if known_by != content.known_by {
        let Movement { content, offer, .. } = Arc::make_mut(&mut known);
        content.iter_mut().chain(offer).for_each(|own| own.known_by.clone_from(&known_by));
    }
    Ok(known)
}
