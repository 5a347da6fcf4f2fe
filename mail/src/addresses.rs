//! Reads mail addresses as Oozie's users write them.

use lettre::message::Mailbox;

use super::one_line;

/// Separated by commas. Those at the end are harmless, but any other empty item is an error, as in Oozie.
pub fn parse_list(list: &str) -> Result<Vec<Mailbox>, String> {
    list.trim_end_matches(',').split(',').map(parse).collect()
}

/// `address` or `Name <address>`. An address without a domain is a local account.
pub fn parse(text: &str) -> Result<Mailbox, String> {
    let text = text.trim();
    let (name, address) = text.strip_suffix('>').and_then(|text| text.rsplit_once('<')).unwrap_or(("", text));
    let (name, address) = (name.trim(), address.trim());
    let bad = || format!("[{}] is not one address; separate addresses with commas", one_line(text));
    let name = match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        Some(quoted) if !quoted.contains('"') => quoted,
        // Taken for a name, the first of `A <a@x>; B <b@x>` would be dropped in silence.
        _ if name.contains([';', '<', '>', '"']) => return Err(bad()),
        _ => name,
    };
    let address = if address.contains('@') { address.parse() } else { lettre::Address::new(address, "localhost") };
    Ok(Mailbox::new(Some(one_line(name)).filter(|name| !name.is_empty()), address.map_err(|_| bad())?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_as_in_oozie() {
        let read = |list| parse_list(list).map(|all| all.iter().map(|one| one.email.to_string()).collect::<Vec<_>>());
        let good = "a@x.org,\n É. Dupré <b@x.org>, \"Ops; night\" <c@x.org>, root,";
        assert_eq!(read(good).unwrap(), ["a@x.org", "b@x.org", "c@x.org", "root@localhost"]);
        for bad in ["", "a@x.org,,b@x.org", "a@x.org;b@x.org", "A <a@x.org>; B <b@x.org>", "a b@x.org", "a@x.org\nb"] {
            assert!(read(bad).is_err(), "{bad}");
        }
    }
}
