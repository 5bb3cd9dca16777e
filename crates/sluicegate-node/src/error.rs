//! Errors on their way to JavaScript, which picks their class by their `code`.

use napi::JsError;
use sluicegate::ErrorKind;

/// `#[napi]` knows a fallible export by this name.
pub type Result<T> = std::result::Result<T, Thrown>;

pub enum Thrown {
    Sluicegate(sluicegate::Error),
    /// A panic, or a Node-API call that failed.
    Internal(Box<napi::Error>),
}

impl From<sluicegate::Error> for Thrown {
    fn from(error: sluicegate::Error) -> Self {
        Self::Sluicegate(error)
    }
}

impl From<napi::Error> for Thrown {
    fn from(error: napi::Error) -> Self {
        Self::Internal(Box::new(error))
    }
}

impl From<Thrown> for JsError<&'static str> {
    fn from(thrown: Thrown) -> Self {
        let (code, message) = match thrown {
            Thrown::Sluicegate(error) if error.kind() == ErrorKind::Config => {
                ("SLUICEGATE_CONFIG", error.to_string())
            }
            Thrown::Sluicegate(error) => ("SLUICEGATE_STORE", error.to_string()),
            Thrown::Internal(error) => ("GenericFailure", error.reason.clone()),
        };
        napi::Error::new(code, message).into()
    }
}
