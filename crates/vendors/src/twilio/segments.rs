//! How many segments an SMS is billed as.

use unicode_segmentation::UnicodeSegmentation;

const BASIC_BEYOND_ASCII: &str = "\n\r¡£¤¥§¿ÄÅÆÇÉÑÖØÜßàäåæèéìñòöøùüΓΔΘΛΞΠΣΦΨΩ";
const EXTENSION: &str = "\u{c}[]\\^{}~€|";
/// Smart encoding writes `…` as `...` and `¼` as `1/4`.
const LONGEST_REPLACEMENT: usize = 3;

/// What each segment of a longer message loses to its header, beyond the usual.
#[derive(Clone, Copy)]
pub(super) enum Header {
    Usual = 0,
    /// A toll-free sender, to the US or Canada.
    TollFree = 1,
}

fn septets(character: char) -> Option<usize> {
    if EXTENSION.contains(character) {
        return Some(2);
    }
    let is_ascii = matches!(character, ' '..='~') && character != '`';
    (is_ascii || BASIC_BEYOND_ASCII.contains(character)).then_some(1)
}

pub(super) fn count(text: &str, header: Header) -> u64 {
    match text.chars().map(septets).collect::<Option<Vec<_>>>() {
        Some(sizes) => pack(sizes, 160, 153 - header as usize),
        None => {
            let sizes = text.graphemes(true).map(|grapheme| grapheme.encode_utf16().count());
            pack(sizes.collect(), 70, 67 - header as usize)
        }
    }
}

/// The most that it can be if Twilio may first replace characters that GSM-7 lacks.
pub(super) fn count_if_rewritten(text: &str, header: Header) -> u64 {
    let sizes = text.chars().map(|character| septets(character).unwrap_or(LONGEST_REPLACEMENT));
    count(text, header).max(pack(sizes.collect(), 160, 153 - header as usize))
}

/// No piece is split between segments, unless it is longer than one.
fn pack(sizes: Vec<usize>, alone: usize, joined: usize) -> u64 {
    if sizes.iter().sum::<usize>() <= alone {
        return 1;
    }
    let (mut segments, mut room) = (0, 0);
    for size in sizes {
        if size > room {
            let needed = size.div_ceil(joined);
            segments += needed as u64;
            room = needed * joined;
        }
        room -= size;
    }
    segments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_agree_with_twilios_calculator() {
        let table: [(&str, &[(usize, u64)]); 4] = [
            ("a", &[(0, 1), (160, 1), (161, 2), (306, 2), (307, 3), (1600, 11)]),
            ("€", &[(80, 1), (81, 2), (153, 3), (1600, 22)]),
            ("ж", &[(70, 1), (71, 2), (135, 3), (1600, 24)]),
            ("😀", &[(35, 1), (36, 2), (67, 3), (800, 25), (1600, 49)]),
        ];
        for (character, cases) in table {
            for (times, segments) in cases {
                let counted = count(&character.repeat(*times), Header::Usual);
                assert_eq!(counted, *segments, "{character} × {times}");
            }
        }
    }

    #[test]
    fn one_character_outside_gsm_changes_the_whole_message() {
        for (last, segments) in [("’", 3), ("`", 3), ("\t", 3), ("ç", 3), ("Ç", 1), ("\n", 1)] {
            assert_eq!(count(&("a".repeat(159) + last), Header::Usual), segments, "{last:?}");
        }
    }

    #[test]
    fn the_worst_cases_are_longer() {
        assert_eq!(count(&"a".repeat(306), Header::TollFree), 3);
        assert_eq!(count(&format!("a{}", "\u{301}".repeat(200)), Header::Usual), 3);
        assert_eq!(count(&"…".repeat(70), Header::Usual), 1);
        assert_eq!(count_if_rewritten(&"…".repeat(70), Header::Usual), 2);
    }
}
