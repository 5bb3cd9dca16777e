//! The keyword arguments of limiters and gates, converted by the library's tables.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use sluicegate::host::{Configurable, OptionKind, OptionValue};

use crate::argument::{self, to_seconds};
use crate::error::exception;

/// The options that were given.
pub(crate) struct Options(Vec<(&'static str, OptionValue)>);

impl Options {
    pub(crate) fn read<T: Configurable>(keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let mut options = Self(Vec::new());
        for (name, value) in keywords.into_iter().flatten() {
            options.add::<T>(name.extract()?, &value)?;
        }
        Ok(options)
    }

    pub(crate) fn add<T: Configurable>(&mut self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let unknown =
            || PyTypeError::new_err(format!("__new__() got an unexpected keyword argument '{name}'"));
        let spec = T::OPTIONS.iter().find(|spec| spec.name == name).ok_or_else(unknown)?;
        let value = match spec.kind() {
            _ if spec.is_nullable && value.is_none() => return Ok(()),
            OptionKind::Flag => OptionValue::Flag(argument::flag(name, value)?),
            OptionKind::Text => OptionValue::Text(argument::text(name, value)?.into()),
            OptionKind::List => OptionValue::Text(argument::comma_list(name, value)?),
            OptionKind::Duration => OptionValue::Duration(argument::duration(name, value)?),
            OptionKind::Integer => OptionValue::Integer(argument::signed(name, value)?),
        };
        self.0.push((spec.name, value));
        Ok(())
    }

    pub(crate) fn apply_to<T: Configurable>(&self, target: Result<T, sluicegate::Error>) -> PyResult<T> {
        target.and_then(|target| target.configure(&self.0)).map_err(exception)
    }

    pub(crate) fn is_on(&self, flag: &str) -> bool {
        self.0.iter().any(|(name, value)| *name == flag && matches!(value, OptionValue::Flag(true)))
    }

    /// As keyword arguments again, for a pickle.
    pub(crate) fn to_keywords<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let keywords = PyDict::new(py);
        for (name, value) in &self.0 {
            match value {
                OptionValue::Flag(flag) => keywords.set_item(name, flag)?,
                OptionValue::Text(text) => keywords.set_item(name, text)?,
                OptionValue::Integer(number) => keywords.set_item(name, number)?,
                OptionValue::Duration(duration) => keywords.set_item(name, to_seconds(*duration))?,
            }
        }
        Ok(keywords)
    }
}
