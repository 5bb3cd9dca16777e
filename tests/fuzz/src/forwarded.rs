//! Three lines: a peer, its `X-Forwarded-For`, and the trusted proxies. A client can't choose its own key.

use std::net::IpAddr;

use sluicegate::{TrustedProxies, client_key};

use crate::assert_one_line;

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let mut lines = text.splitn(3, '\n');
    let [peer, header, trusted] = [(); 3].map(|()| lines.next().unwrap_or_default());
    let nobody = TrustedProxies::default();
    assert_eq!(client_key(peer, Some(header), &nobody).ok(), client_key(peer, None, &nobody).ok());

    let found = trusted.parse().and_then(|trusted| Ok((client_key(peer, Some(header), &trusted)?, trusted)));
    let (key, trusted) = match found {
        Ok(found) => found,
        Err(error) => return assert_one_line(&error),
    };
    let address: IpAddr = key.strip_suffix("/56").unwrap_or(&key).parse().unwrap();
    assert_eq!(address.is_ipv6() && !key.starts_with("64:ff9b:1:"), key.ends_with("/56"));

    // What a client writes is to the left of what its proxies add.
    let forged = client_key(peer, Some(&format!("192.0.2.66, {header}")), &trusted).unwrap();
    let is_trusted = || client_key(&key, Some("192.0.2.66"), &trusted).unwrap() != key;
    // An IPv6 client's key is not its address, so the key can't say whether that address is trusted.
    let has_ipv6 = header.split(',').chain([peer]).any(|hop| hop.matches(':').count() > 1);
    assert!(forged == key || forged == "192.0.2.66" && (has_ipv6 || is_trusted()), "{key}, {forged}");
}
