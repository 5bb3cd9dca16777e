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
    // An IPv6 client's key is not its address, so that is looked for among the hops.
    let is_trusted_client = |hop: &str| {
        client_key(hop, None, &nobody).is_ok_and(|its_key| its_key == key)
            && client_key(hop, Some("192.0.2.66"), &trusted).is_ok_and(|behind| behind == "192.0.2.66")
    };
    let is_trusted = || header.split([',', ';', '=', '"']).chain([peer, &key]).any(is_trusted_client);
    assert!(forged == key || forged == "192.0.2.66" && is_trusted(), "{key}, {forged}");
}
