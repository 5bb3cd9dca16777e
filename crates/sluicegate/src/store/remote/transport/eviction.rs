//! Whether a server drops live keys when it is full, which would lift their limits.

use std::collections::BTreeMap;

/// Redis's `INFO`, or Memcached's `stats` and, after `settings.`, its `stats settings`.
pub type Facts = BTreeMap<String, String>;

/// What a server does when it is full.
#[derive(Debug)]
pub struct Eviction {
    /// Its setting, in words.
    pub setting: String,
    /// If it evicts: the harm, and how to change the setting.
    pub advice: Option<String>,
}

impl Eviction {
    /// `None` if the server didn't say.
    pub fn of(facts: &Facts) -> Option<Self> {
        let fact = |name| facts.get(name).map(|value| value.escape_debug().take(40).collect::<String>());
        let (setting, evicts, fix) = match (fact("maxmemory_policy"), fact("settings.evictions")) {
            (Some(policy), _) => (
                format!("maxmemory-policy is {policy}"),
                policy != "noeviction" && fact("maxmemory").as_deref() != Some("0"),
                "CONFIG SET maxmemory-policy noeviction, and put that in its configuration",
            ),
            (_, Some(evictions)) => {
                (format!("evictions are {evictions}"), evictions != "off", "restart it with -M")
            }
            _ => return None,
        };
        let advice =
            evicts.then(|| format!("when it is full, a flood of new keys erases counts and blocks: {fix}"));
        Some(Self { setting, advice })
    }
}
