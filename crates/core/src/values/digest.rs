//! Hashes for indexes and comparisons.

use std::{cmp::Ordering, fmt};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// 128 bits of BLAKE3.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest(pub [u8; 16]);

impl Digest {
    /// Each part is hashed with its length, so that no two lists of parts read alike.
    pub fn of<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(&(part.as_ref().len() as u64).to_le_bytes());
            hasher.update(part.as_ref());
        }
        Self(hasher.finalize().as_bytes().first_chunk().copied().unwrap_or_default())
    }

    /// A digest of these parts under this one, as under a salt.
    pub fn and(self, parts: &[&str]) -> Self {
        Self::of([self.0.as_slice()].into_iter().chain(parts.iter().map(|part| part.as_bytes())))
    }

    /// Like [`Digest::and`], but keeps this digest's first half, so that the results sit side by
    /// side in an index and one payment's entries dirty one page.
    pub fn beside(self, parts: &[&str]) -> Self {
        const FIRST_HALF: u128 = u128::MAX << 64;
        let (own, other) = (u128::from_be_bytes(self.0), u128::from_be_bytes(self.and(parts).0));
        Self(((own & FIRST_HALF) + (other >> 64)).to_be_bytes())
    }
}

/// The order of its bytes, without a call to compare them.
impl Ord for Digest {
    fn cmp(&self, other: &Self) -> Ordering {
        u128::from_be_bytes(self.0).cmp(&u128::from_be_bytes(other.0))
    }
}

impl PartialOrd for Digest {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() {
            hex::serialize(self.0, to)
        } else {
            u128::from_be_bytes(self.0).serialize(to)
        }
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if from.is_human_readable() {
            hex::deserialize(from).map(Self)
        } else {
            u128::deserialize(from).map(u128::to_be_bytes).map(Self)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_do_not_run_together() {
        assert_ne!(Digest::of(["ab", "c"]), Digest::of(["a", "bc"]));
    }

    #[test]
    fn a_digest_beside_another_shares_its_first_half_alone() {
        let own = Digest([0xa5; 16]);
        let (beside, under) = (own.beside(&["a"]), own.and(&["a"]));
        assert_eq!(beside.0[..], [&own.0[..8], &under.0[..8]].concat());
    }
}
