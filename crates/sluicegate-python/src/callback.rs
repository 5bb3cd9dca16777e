//! The one path by which Rust runs what may be Python code: a handler, a generator, an `__index__`.
//!
//! Python code lets go of the GIL now and then. Before 3.14, a daemon thread that asks for it back while
//! the interpreter exits is ended with `pthread_exit`, and unwinding through Rust's frames aborts the
//! process. These functions stop such a thread where it is, as later versions do themselves.

use std::hint::black_box;
use std::{iter, mem, ptr, thread};

use pyo3::exceptions::PyException;
use pyo3::ffi::{Py_ssize_t, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

// pyo3 declares these as never unwinding, which leaves nowhere to stop.
unsafe extern "C-unwind" {
    fn PyErr_WriteUnraisable(context: *mut PyObject);
    fn PyFloat_AsDouble(value: *mut PyObject) -> f64;
    fn PyImport_Import(name: *mut PyObject) -> *mut PyObject;
    fn PyIter_Next(iterator: *mut PyObject) -> *mut PyObject;
    fn PyNumber_Index(value: *mut PyObject) -> *mut PyObject;
    fn PyObject_Call(
        function: *mut PyObject,
        arguments: *mut PyObject,
        keywords: *mut PyObject,
    ) -> *mut PyObject;
    fn PyObject_GetIter(value: *mut PyObject) -> *mut PyObject;
    fn PyObject_Size(value: *mut PyObject) -> Py_ssize_t;
    fn PyObject_Str(value: *mut PyObject) -> *mut PyObject;
}

type Unary<T> = unsafe extern "C-unwind" fn(*mut PyObject) -> T;

pub(crate) fn import<'py>(py: Python<'py>, module: &str) -> PyResult<Bound<'py, PyAny>> {
    object(PyImport_Import, &PyString::new(py, module))
}

pub(crate) fn call<'py>(
    function: &Bound<'py, PyAny>,
    arguments: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error: Into<PyErr>>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let arguments = arguments.into_pyobject(function.py()).map_err(Into::into)?;
    let keywords = keywords.map_or(ptr::null_mut(), Bound::as_ptr);
    let call = PyObject_Call as unsafe extern "C-unwind" fn(_, _, _) -> _;
    // SAFETY: it takes a tuple, and a dict or null, and returns a new reference or sets an error.
    unsafe {
        let result = stop_if_ended(call, |call| call(function.as_ptr(), arguments.as_ptr(), keywords));
        Bound::from_owned_ptr_or_err(function.py(), result)
    }
}

pub(crate) fn index<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    object(PyNumber_Index, value)
}

pub(crate) fn str<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    object(PyObject_Str, value)
}

pub(crate) fn float(value: &Bound<'_, PyAny>) -> PyResult<f64> {
    number(PyFloat_AsDouble, value, -1.0)
}

pub(crate) fn length(value: &Bound<'_, PyAny>) -> PyResult<Py_ssize_t> {
    number(PyObject_Size, value, -1)
}

pub(crate) fn iterate<'py>(
    value: &Bound<'py, PyAny>,
) -> PyResult<impl Iterator<Item = PyResult<Bound<'py, PyAny>>> + use<'py>> {
    let (py, iterator) = (value.py(), object(PyObject_GetIter, value)?);
    Ok(iter::from_fn(move || {
        // SAFETY: it takes an iterator, and returns a new reference or null.
        let item = unsafe { Bound::from_owned_ptr_or_opt(py, apply(PyIter_Next, &iterator)) };
        item.map(Ok).or_else(|| PyErr::take(py).map(Err))
    }))
}

/// Passes an error to `sys.unraisablehook`.
pub(crate) fn report(py: Python<'_>, error: PyErr) {
    error.restore(py);
    // SAFETY: the thread is attached, an error is set, and the context may be null.
    stop_if_ended(PyErr_WriteUnraisable as Unary<()>, |write| unsafe { write(ptr::null_mut()) });
}

/// Sets apart the errors that no caller may swallow or reword, such as `KeyboardInterrupt` and `SystemExit`.
pub(crate) fn unless_interrupted<T>(py: Python<'_>, result: PyResult<T>) -> PyResult<PyResult<T>> {
    match result {
        Err(error) if !error.is_instance_of::<PyException>(py) => Err(error),
        result => Ok(result),
    }
}

fn object<'py>(function: Unary<*mut PyObject>, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: each of those passed here returns a new reference or sets an error.
    unsafe { Bound::from_owned_ptr_or_err(value.py(), apply(function, value)) }
}

fn number<T: PartialEq>(function: Unary<T>, value: &Bound<'_, PyAny>, failure: T) -> PyResult<T> {
    let number = apply(function, value);
    (number == failure).then(|| PyErr::take(value.py())).flatten().map_or(Ok(number), Err)
}

fn apply<T>(function: Unary<T>, value: &Bound<'_, PyAny>) -> T {
    // SAFETY: the thread is attached, and each of those passed here borrows one live object.
    stop_if_ended(function, |function| unsafe { function(value.as_ptr()) })
}

#[inline(always)]
fn stop_if_ended<F, T>(function: F, call: impl FnOnce(F) -> T) -> T {
    struct Stop;
    impl Drop for Stop {
        fn drop(&mut self) {
            loop {
                thread::park();
            }
        }
    }
    let stop = Stop;
    // Or link-time optimization could go by pyo3's declaration of the same function.
    let result = call(black_box(function));
    mem::forget(stop);
    result
}
