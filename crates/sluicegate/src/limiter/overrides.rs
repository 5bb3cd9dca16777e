//! Setting, removing and listing overrides, which is the same for both kinds of limiter.

use super::{InFlightLimiter, Limiter};
use crate::model::{Error, NewOverride, Override, Target};
use crate::runtime::task::{Via, finish};

macro_rules! override_methods {
    ($($limiter:ty),*) => {$(
        /// Overrides are kept in the store. They hold for every limiter of this kind and name there, in any process, within
        /// a second. If the store fails these calls are errors, whatever the failure policy.
        impl $limiter {
            /// Gives some keys another limit, in place of any override of the same target.
            pub fn set_override(&self, new: NewOverride) -> Result<(), Error> {
                finish(self.override_scope().set(new, Via::Thread))
            }

            /// Removes the override of exactly this target, and says whether there was one.
            pub fn remove_override(&self, target: &Target) -> Result<bool, Error> {
                finish(self.override_scope().remove(target, Via::Thread))
            }

            /// The overrides that are in force, in order of their targets.
            pub fn overrides(&self) -> Result<Vec<Override>, Error> {
                finish(self.override_scope().list(Via::Thread))
            }

            /// [`set_override`](Self::set_override), without blocking on the network.
            pub async fn set_override_async(&self, new: NewOverride) -> Result<(), Error> {
                self.override_scope().set(new, Via::Waker).await
            }

            /// [`remove_override`](Self::remove_override), without blocking on the network.
            pub async fn remove_override_async(&self, target: &Target) -> Result<bool, Error> {
                self.override_scope().remove(target, Via::Waker).await
            }

            /// [`overrides`](Self::overrides), without blocking on the network.
            pub async fn overrides_async(&self) -> Result<Vec<Override>, Error> {
                self.override_scope().list(Via::Waker).await
            }
        }
    )*};
}
override_methods!(Limiter, InFlightLimiter);
