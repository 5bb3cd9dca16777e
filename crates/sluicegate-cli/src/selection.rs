//! Which keys a listing is of, and going through them.

use std::ffi::OsString;

use sluicegate::operator::{self, Entry};
use sluicegate::{Store, TrustedProxies, client_key};

use crate::failure::Failure;

#[derive(clap::Args, Default)]
pub struct Selection {
    /// Only this limiter's keys
    pub name: Option<String>,
    /// Only one client's, by its address or id, even where an adapter has added a route or made a hash
    #[arg(long, value_name = "CLIENT", allow_hyphen_values = true)]
    client: Option<OsString>,
}

/// The failure of a store whose keys were taken from the local copy instead. It is reported after they are printed.
pub type Shortfall = Option<Failure>;

impl Selection {
    pub fn each(
        &self,
        store: &Store,
        mut visit: impl FnMut(Entry) -> Result<(), Failure>,
    ) -> Result<Shortfall, Failure> {
        let (forms, mut is_all_from_copy) = (self.forms_of_client(), None);
        let result = operator::each_entry(store, self.name.as_deref(), |entry| {
            is_all_from_copy = Some(entry.is_from_copy && is_all_from_copy != Some(false));
            let is_wanted = forms.is_empty() || forms.iter().any(|form| entry.is_of(form));
            if is_wanted { visit(entry) } else { Ok(()) }
        });
        match result {
            Err(Failure::Library(error)) if is_all_from_copy == Some(true) => {
                Ok(Some(Failure::only_from_copy(&error)))
            }
            result => result.map(|()| None),
        }
    }

    /// As it was typed and, for an address, as middleware has it.
    fn forms_of_client(&self) -> Vec<Vec<u8>> {
        let typed = self.client.as_ref().map(|client| client.as_encoded_bytes().trim_ascii().to_vec());
        let as_key = |address| client_key(address, None, &TrustedProxies::default()).ok();
        let key = self.client.as_ref().and_then(|client| as_key(client.to_str()?.trim()));
        typed.into_iter().chain(key.map(String::into_bytes)).collect()
    }
}
