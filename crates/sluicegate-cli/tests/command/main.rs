//! The command, as a process.

mod deciding;
mod default_store;
mod doctor;
mod explain;
mod manual;
mod monitoring;
mod on_call;
mod operating;
mod overriding;
mod process;
mod replay;
mod running;
