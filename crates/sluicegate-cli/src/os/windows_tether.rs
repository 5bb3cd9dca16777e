//! Ending a command when this process dies, through a job object whose only handle is this process's.

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::process::{Child, ExitStatus};
use std::ptr;

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};

pub struct Tether(OwnedHandle);

impl Tether {
    pub fn to(command: &Child) -> io::Result<Self> {
        // SAFETY: both arguments may be null, and the result is null or a handle that nothing else owns.
        let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null())) };
        let job = Self(job.try_into().map_err(|_| io::Error::last_os_error())?);
        job.set_flags(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)?;
        // SAFETY: both handles are open. It fails for a command that has ended already, which then needs no job.
        unsafe { AssignProcessToJobObject(job.0.as_raw_handle(), command.as_raw_handle()) };
        Ok(job)
    }

    /// For a command that has ended. Any process that it has left in the background goes on.
    pub fn cut(self) {
        let _ = self.set_flags(0);
    }

    fn set_flags(&self, flags: u32) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        let (job, size) = (self.0.as_raw_handle(), size_of_val(&limits) as u32);
        // SAFETY: the handle is open, and the struct is of that kind and size.
        match unsafe {
            SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size)
        } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}
