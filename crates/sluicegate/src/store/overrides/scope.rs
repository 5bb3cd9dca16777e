//! One limiter's overrides.

use super::Change;
use crate::model::identity::Name;
use crate::model::{Error, NewOverride, Override, Target};
use crate::runtime::task::Via;
use crate::store::Store;

/// Whose overrides: those of one kind of limiter, with one name, on one store.
pub(crate) struct OverrideScope<'a>(pub(crate) &'a Store, pub(crate) &'a Name);

impl OverrideScope<'_> {
    pub(crate) async fn set(self, new: NewOverride, via: Via) -> Result<(), Error> {
        self.0.change_overrides(vec![Change::set(self.0, self.1, &new)?], via).await.map(drop)
    }

    pub(crate) async fn remove(self, target: &Target, via: Via) -> Result<bool, Error> {
        Ok(self.0.change_overrides(vec![Change::remove(self.1, target)?], via).await? > 0)
    }

    pub(crate) async fn list(self, via: Via) -> Result<Vec<Override>, Error> {
        self.0.list_overrides(Some(self.1), via).await
    }
}
