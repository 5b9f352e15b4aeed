//! Whom an address reaches.

use onceward_core::{Party, PartyKind};
use rlibphonenumber::PhoneNumber;

/// Channels whose addresses are phone numbers.
const CHANNELS: &[&str] = &["whatsapp:", "rcs:"];
const MOST_BYTES: usize = 40;

pub(super) struct Phone {
    /// Empty for an SMS or a call.
    pub(super) channel: &'static str,
    /// In E.164.
    pub(super) number: String,
    pub(super) country: Option<String>,
}

impl Phone {
    /// Only the international form: Twilio reads any other by a country that it picks itself.
    pub(super) fn parse(address: &str) -> Option<Self> {
        let address = address.trim();
        let on_channel = |channel: &&'static str| Some((*channel, address.strip_prefix(*channel)?));
        let (channel, written) = CHANNELS.iter().find_map(on_channel).unwrap_or(("", address));
        let is_plain = written.len() <= MOST_BYTES
            && written
                .strip_prefix('+')?
                .chars()
                .all(|c| c.is_ascii_digit() || " -.()".contains(c));
        let number: PhoneNumber = is_plain.then(|| written.parse().ok())??;
        let region = number.get_region_code().map(|region| region.to_string());
        // Satellite and other global numbers have the region 001.
        let country = region.filter(|code| code.len() == 2);
        Some(Self { channel, number: number.to_string(), country })
    }

    pub(super) fn address(&self) -> String {
        format!("{}{}", self.channel, self.number)
    }
}

pub(super) fn party(address: Option<&str>) -> Party {
    match address.and_then(Phone::parse) {
        Some(Phone { number, country, .. }) => Party::Phone { number, country },
        None => Party::Unbounded(PartyKind::Phone),
    }
}
