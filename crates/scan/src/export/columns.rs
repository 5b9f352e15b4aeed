//! The export's columns, found by name.

use csv::StringRecord;
use onceward_core::Invalid;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    Id,
    Created,
    Amount,
    Refunded,
    Currency,
    Status,
    Captured,
    Customer,
    Card,
    Fingerprint,
    DeclineReason,
    Email,
    Description,
    Invoice,
    TransferGroup,
}

const COLUMNS: usize = Column::TransferGroup as usize + 1;
const METADATA: &str = "metadata";

pub(super) struct Columns {
    /// As the file spells them.
    pub titles: Vec<String>,
    places: [Option<usize>; COLUMNS],
    /// Each key with its place.
    pub metadata: Vec<(String, usize)>,
}

impl Column {
    fn named(title: &str) -> Option<Self> {
        let letters: String = title.chars().filter(|c| c.is_alphanumeric()).collect();
        Some(match letters.to_lowercase().as_str() {
            "id" | "chargeid" => Self::Id,
            "createddateutc" | "createdutc" | "createddate" | "created" => Self::Created,
            "amount" => Self::Amount,
            "amountrefunded" => Self::Refunded,
            "currency" => Self::Currency,
            "status" => Self::Status,
            "captured" => Self::Captured,
            "customerid" => Self::Customer,
            "cardid" => Self::Card,
            "cardfingerprint" => Self::Fingerprint,
            "declinereason" => Self::DeclineReason,
            "customeremail" => Self::Email,
            "description" => Self::Description,
            "invoiceid" => Self::Invoice,
            "transfergroup" => Self::TransferGroup,
            _ => return None,
        })
    }
}

fn metadata_key(title: &str) -> Option<String> {
    let (key, suffix) = title.strip_suffix([')', '）'])?.rsplit_once(['(', '（'])?;
    let key = key.trim_end_matches(|c: char| c.is_whitespace() || c == '_');
    suffix.trim().eq_ignore_ascii_case(METADATA).then(|| key.to_owned())
}

impl Columns {
    pub(super) fn of(header: &StringRecord) -> Self {
        let titles: Vec<String> = header.iter().map(|title| title.trim().to_owned()).collect();
        let (mut places, mut metadata) = ([None; COLUMNS], Vec::new());
        for (place, title) in titles.iter().enumerate() {
            if let Some(own) = Column::named(title).and_then(|own| places.get_mut(own as usize)) {
                own.get_or_insert(place);
            }
            metadata.extend(metadata_key(title).map(|key| (key, place)));
        }
        Self { titles, places, metadata }
    }

    pub(super) fn place(&self, column: Column) -> Option<usize> {
        self.places.get(column as usize).copied().flatten()
    }

    pub(super) fn title(&self, place: Option<usize>) -> &str {
        place.and_then(|place| self.titles.get(place)).map_or("", String::as_str)
    }

    pub(super) fn missing(&self) -> Vec<&'static str> {
        let needed: [(&[Column], _); 6] = [
            (&[Column::Id], "`id`"),
            (&[Column::Created], "`Created date (UTC)`"),
            (&[Column::Amount], "`Amount`"),
            (&[Column::Currency], "`Currency`"),
            (&[Column::Status], "`Status`"),
            (
                &[Column::Customer, Column::Card, Column::Fingerprint, Column::Email],
                "`Customer ID`",
            ),
        ];
        let lacks = |any: &[Column]| any.iter().all(|column| self.place(*column).is_none());
        needed.into_iter().filter(|(any, _)| lacks(any)).map(|(_, name)| name).collect()
    }

    pub(super) fn check(&self) -> Result<(), Invalid> {
        let is_second = |(place, title): &(usize, &String)| {
            Column::named(title).is_some_and(|column| self.place(column) != Some(*place))
        };
        match self.titles.iter().enumerate().find(is_second) {
            Some((_, title)) => Err(Invalid(format!("two columns mean {title:?}; remove one"))),
            None => Ok(()),
        }
    }
}
