//! Makes a caller's text safe to put in a CSV file.

/// Text that no spreadsheet runs as a formula, even one that splits cells at semicolons or tabs.
pub fn as_cell(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut may_start_a_cell = true;
    for c in text.chars() {
        if may_start_a_cell && "=+-@＝＋－＠".contains(c) {
            safe.push('\'');
        }
        may_start_a_cell =
            ";\t\r\n".contains(c) || (may_start_a_cell && (c.is_whitespace() || c == '"'));
        safe.push(c);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_is_disarmed_wherever_a_cell_could_start() {
        let table = [
            ("=1+1", "'=1+1"),
            ("x;=1+1;", "x;'=1+1;"),
            ("a\t \"@b", "a\t \"'@b"),
            ("1-2 =3", "1-2 =3"),
        ];
        for (text, safe) in table {
            assert_eq!(as_cell(text), safe);
        }
    }
}
