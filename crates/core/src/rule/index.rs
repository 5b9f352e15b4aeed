//! The tags that a claim is filed under, and those that a later request looks under.
//!
//! A *party* is a counterparty within an account, and a *group* is a party's claims of one
//! operation and amount. Most parties have few claims, and one look finds them all.
//!
//! For a crowded group there are finer tags. Say that `cus_A` has paid 12.00 ten thousand times,
//! each with its own `metadata[ride_id]`, and that a request for ride 88 arrives. A claim can be a
//! repeat of it only if it has every telling field of the request, with the same value. So the
//! list under "this group, `metadata[ride_id]`, 88" holds every repeat, and it has one entry at
//! most. Such a list is a *cover*. A request has one for each telling field, and the search reads
//! whichever is shortest.

use super::{
    Profile,
    flow::Reach,
    names::{Class, classify},
    reference::{IN_KEY, Referent},
    text::{Shape, tokens},
};
use crate::{
    access::Account,
    calls::{Alias, Counterparty, Field, Kind, Role, usage},
    records::{Claim, Filing, State},
    values::{Digest, Span, Time},
};

/// A claim that is first seen later than this after it was sent is filed again, by that time.
pub(super) const LATE: Span = Span::minutes(2);

pub struct Index<'a> {
    pub(crate) profile: &'a Profile<'a>,
    root: Digest,
    pub(super) party: Digest,
    /// The parties of its payer's other names.
    pub(super) aliases: Vec<Digest>,
    pub(crate) group: Digest,
}

impl Account {
    /// The root of every tag and key binding. A connected account has its own.
    pub(crate) fn tag_root(&self, history: &str) -> Digest {
        self.salt.and(&["scope", history])
    }
}

pub(crate) fn object_tag(account: &Account, object: &str) -> Digest {
    account.salt.and(&["object", object])
}

/// The claims that change what an object costs, as items do an invoice.
pub(crate) fn parts_tag(account: &Account, object: &str) -> Digest {
    account.salt.and(&["parts", object])
}

/// Every tag of a claim as it now stands, with the time that it is filed under.
pub fn tags_of(account: &Account, claim: &Claim) -> Vec<(Digest, Time)> {
    let has_failed = matches!(claim.state, State::Failed { .. });
    let of_failure = if has_failed { failure_tags(account, claim) } else { Vec::new() };
    let at_sending = tags_at_sending(account, claim)
        .into_iter()
        .chain(of_failure)
        .map(|tag| (tag, claim.sent_at));
    at_sending.chain(claim.late_tag()).collect()
}

/// A failed claim matches nothing, and is filed only for its flow to learn from.
pub(crate) fn failure_tags(account: &Account, claim: &Claim) -> Vec<Digest> {
    let parties = claim.movement.content.iter().flat_map(|_| parties_of(account, claim));
    parties.map(|party| party.beside(&["failed"])).collect()
}

/// Where all of its payer's attempts are filed, failed or not.
pub(super) fn attempt_tags(account: &Account, claim: &Claim) -> Vec<Digest> {
    [parties_of(account, claim), failure_tags(account, claim)].concat()
}

fn parties_of(account: &Account, claim: &Claim) -> Vec<Digest> {
    let parties =
        |own: Profile<'_>| Index::new(account, claim.history(), &own).lasting_parties().collect();
    Profile::of(claim).map(parties).unwrap_or_default()
}

/// What a customer's e-mail address is stored under.
pub(crate) fn customer_name(account: &Account, customer: &str) -> Digest {
    account.salt.and(&["customer", customer])
}

/// Addresses are easily guessed, so a plain hash of one is not stored.
pub(crate) fn salted_email(account: &Account, email: Digest) -> Digest {
    account.salt.and(&["email", &email.to_string()])
}

pub(crate) fn tags_at_sending(account: &Account, claim: &Claim) -> Vec<Digest> {
    let profile = Profile::of(claim);
    let of_content =
        profile.iter().flat_map(|own| Index::new(account, claim.history(), own).tags());
    of_content.chain(claim.other_tags(account)).collect()
}

impl Claim {
    /// Those that do not come from its content.
    pub(crate) fn other_tags(&self, account: &Account) -> impl Iterator<Item = Digest> {
        let identity = self.identity.map(|identity| identity.digest);
        let object = self.object.as_deref().map(|object| object_tag(account, object));
        let whole = self.movement.part_of.as_deref().map(|whole| parts_tag(account, whole));
        let of_holds = self.holds.iter().flat_map(|hold| hold.tags.iter().copied());
        [identity, object, whole]
            .into_iter()
            .flatten()
            .chain(of_holds)
            .chain(self.further_tags.iter().copied())
    }

    pub(crate) fn late_tag(&self) -> Option<(Digest, Time)> {
        let seen_at = self.seen_at().filter(|at| at.since(self.sent_at) > LATE)?;
        Some((late_tag(self.filing?.party), seen_at))
    }
}

pub(super) fn late_tag(party: Digest) -> Digest {
    party.beside(&["late"])
}

impl<'a> Index<'a> {
    pub(crate) fn new(account: &Account, history: &str, profile: &'a Profile<'a>) -> Self {
        Self::within(account.tag_root(history), profile)
    }

    pub fn within(root: Digest, profile: &'a Profile<'a>) -> Self {
        let content = profile.content;
        let family = if content.kind.collects() { "collects" } else { content.kind.as_str() };
        let party_of = |payer: String| root.and(&["party", family, &payer]);
        let (party, aliases) = (
            party_of(content.counterparty.token()),
            content.payers().skip(1).map(party_of).collect(),
        );
        let amount = content.amount.as_ref().map(ToString::to_string).unwrap_or_default();
        Self {
            profile,
            root,
            party,
            aliases,
            group: party.beside(&[content.kind.as_str(), &amount]),
        }
    }

    pub fn filing(&self) -> Filing {
        let first = self.profile.references.iter().find(|own| own.referent.tells_apart());
        let [referent, source] =
            first.map(|own| [own.referent.as_str(), own.source]).unwrap_or_default();
        let values =
            first.map(|own| self.profile.values(own.referent, own.source)).unwrap_or_default();
        // A longer list may only add to a shorter one, so each length has a slot of its own.
        let slot = self.party.and(&[referent, source, &values.len().to_string()]);
        Filing { party: self.party, slot, value: self.party.and(&values) }
    }

    pub fn tags(&self) -> Vec<Digest> {
        if self.profile.is_an_offer {
            return self.order_tags().collect();
        }
        let referent = self.key_referent();
        let mut tags =
            vec![self.party, self.group, self.twin_tag(), self.key_referent_tag(referent)];
        tags.extend(&self.aliases);
        tags.extend(referent.map(|referent| self.key_value_tag(referent)));
        tags.extend(self.profile.client_key.is_none().then(|| self.keyless_tag()));
        let fields = self.profile.fields().filter(|(_, class)| *class != Class::Noise);
        tags.extend(fields.filter_map(|(field, _)| self.field_tag(field)));
        tags.extend(self.order_tags());
        tags
    }

    /// Lists of tags, each of which alone covers every repeat and doubtful claim in the group.
    pub fn covers(&self, trust_client_keys: bool) -> Vec<Vec<Digest>> {
        let must_be_in_first = |class| !matches!(class, Class::Noise | Class::Label);
        let fields = self.profile.fields().filter(|(_, class)| must_be_in_first(*class));
        let mut covers: Vec<_> =
            fields.filter_map(|(field, _)| Some(vec![self.field_tag(field)?])).collect();
        if let Some(own) = self.key_referent() {
            let others = Referent::ALL.iter().copied().filter(|other| *other != own);
            let unlike = others.map(Some).chain([None]).map(|other| self.key_referent_tag(other));
            covers.push(unlike.chain([self.key_value_tag(own)]).collect());
        }
        if trust_client_keys && self.profile.client_key.is_some() {
            covers.push(vec![self.keyless_tag()]);
        }
        covers
    }

    /// These span counterparties, so that a retyped card is found.
    pub fn order_tags(&self) -> impl Iterator<Item = Digest> {
        let collects = self.profile.content.kind.collects();
        let orders =
            self.profile.references.iter().filter(move |own| collects && own.referent.is_order());
        let is_a_guest = !matches!(self.profile.content.counterparty, Counterparty::Customer(_));
        let ids = (collects && is_a_guest).then(|| self.profile.ids_in_key()).into_iter().flatten();
        let orders =
            orders.map(|order| self.root.and(&["order", order.referent.as_str(), &order.value]));
        orders.chain(ids.map(|id| self.root.and(&["guest's id", id])))
    }

    /// Finds a plain retry behind a crowd that no cover thins.
    pub(super) fn twin_tag(&self) -> Digest {
        self.group.beside(&["twin"]).beside(&self.profile.lasting_tokens())
    }

    /// That of the field which a retry of this report would share.
    pub(super) fn usage_tag(&self) -> Digest {
        let mark = [usage::IDENTIFIER, usage::TIMESTAMP]
            .into_iter()
            .find_map(|name| self.profile.field(name));
        mark.and_then(|(field, _)| self.field_tag(field)).unwrap_or_else(|| self.twin_tag())
    }

    /// For each of the payer's names and each reference that the request's flow has learned.
    pub(crate) fn learned_tags(&self, reach: &Reach) -> Vec<Digest> {
        let named = |party: Digest| {
            reach
                .references
                .iter()
                .map(move |[field, value]| party.beside(&["reference", field, value]))
        };
        self.lasting_parties().flat_map(named).collect()
    }

    /// A card's party is left out where there is a better name, since it would only double the lists.
    fn lasting_parties(&self) -> impl Iterator<Item = Digest> {
        let aliases = self.profile.content.known_by.iter().zip(&self.aliases);
        let emails = aliases.filter(|(alias, _)| matches!(alias, Alias::Email(_)));
        [self.party].into_iter().chain(emails.map(|(_, party)| *party))
    }

    /// The most particular referent for which the key gives one value.
    fn key_referent(&self) -> Option<Referent> {
        let mut telling = Referent::ALL.iter().copied().filter(|referent| referent.tells_apart());
        telling.find(|referent| self.profile.values(*referent, IN_KEY).len() == 1)
    }

    fn key_referent_tag(&self, referent: Option<Referent>) -> Digest {
        self.group.beside(&["key names", referent.map_or("", Referent::as_str)])
    }

    fn key_value_tag(&self, referent: Referent) -> Digest {
        self.key_referent_tag(Some(referent)).beside(&self.profile.values(referent, IN_KEY))
    }

    fn keyless_tag(&self) -> Digest {
        self.group.beside(&["keyless"])
    }

    /// Equal for any two values that the rule could call equal. Absent if all of it may be noise.
    fn field_tag(&self, field: &Field) -> Option<Digest> {
        let (content, is_id, tokens) =
            (self.profile.content, classify(field).is_id(), tokens(&field.value));
        let stable = tokens.iter().filter(|token| match token.shape {
            Shape::Counter => field.role == Role::Instrument,
            Shape::Clock(_) => is_id,
            Shape::Word | Shape::Uuid | Shape::Period(_) => true,
        });
        let value: Vec<&str> = stable.map(|token| token.text).collect();
        // Of the settings, only an id such as `ch_1` thins a crowd, and a confirm may hide any.
        let is_telling = field.role != Role::Setting
            || is_id
            || (content.kind != Kind::Intent
                && value.len() > 1
                && value.join("_") != content.counterparty.token());
        (is_telling && !value.is_empty())
            .then(|| self.group.beside(&["field", &field.name]).beside(&value))
    }
}
