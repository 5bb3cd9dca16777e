//! The user, who is a security identifier (SID), and the folders that are that user's.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::LazyLock;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo,
    SDDL_REVISION_1, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    GetTokenInformation, OWNER_SECURITY_INFORMATION, PSID, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER,
    TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::READ_CONTROL;
use windows_sys::Win32::System::SystemInformation::GetSystemWindowsDirectoryW;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::file::open_entry;
use super::{checked, path_from, wide};

/// The system itself and the administrators, who can take any file. What an elevated process makes is the latter's.
const TRUSTED: [&str; 2] = ["S-1-5-18", "S-1-5-32-544"];

/// A SID, as text.
pub(crate) type User = &'static str;

/// The process's user, whoever a thread may be impersonating.
pub(crate) fn user() -> User {
    static USER: LazyLock<String> = LazyLock::new(|| read_user().expect("a process can read its own token"));
    &USER
}

/// `ProgramData`. A service may have no profile, and a packaged program, such as the Microsoft Store's Python, sees a
/// private copy of what it writes to `AppData`.
pub(in crate::os) fn common_folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        // SAFETY: takes a buffer with its length.
        let windows = path_from(|text, room| unsafe { GetSystemWindowsDirectoryW(text, room) });
        windows.unwrap_or_else(|_| r"C:\Windows".into()).with_file_name("ProgramData")
    });
    &FOLDER
}

pub(crate) fn presence_byte() -> Option<u64> {
    None
}

pub(in crate::os) fn default_state_folder(private_folder: &Path) -> Option<PathBuf> {
    Some(private_folder.to_owned())
}

/// Only a folder's owner, or an administrator, can have changed the permissions that it was made with.
pub(in crate::os) fn check_private(folder: &Path) -> io::Result<()> {
    let found = open_entry(folder, READ_CONTROL)?;
    if !folder.symlink_metadata()?.is_dir() {
        return Err(io::Error::other("it is a link or a file: delete it"));
    }
    let refuse = |owner| Err(io::Error::other(format!("it belongs to another user, {owner}: delete it")));
    other_owner(&found)?.map_or(Ok(()), refuse)
}

pub(crate) fn other_owner(file: &File) -> io::Result<Option<String>> {
    let (mut owner, mut descriptor) = (null_mut(), Local(null_mut()));
    // SAFETY: takes an open handle, and pointers that are live or null. The owner points into the descriptor.
    let owner = unsafe {
        let (handle, part) = (file.as_raw_handle(), OWNER_SECURITY_INFORMATION);
        let (group, access, audit) = (null_mut(), null_mut(), null_mut());
        match GetSecurityInfo(
            handle,
            SE_FILE_OBJECT,
            part,
            &mut owner,
            group,
            access,
            audit,
            &mut descriptor.0,
        ) {
            0 => text_of(owner)?,
            code => return Err(io::Error::from_raw_os_error(code as i32)),
        }
    };
    Ok(Some(owner).filter(|owner| owner != user() && !TRUSTED.contains(&owner.as_str())))
}

/// Gives `make` the attributes of a file or a folder that inherits no permissions, and admits only this user and the trusted.
pub(super) fn with_private_access<T>(
    make: impl FnOnce(&SECURITY_ATTRIBUTES) -> io::Result<T>,
) -> io::Result<T> {
    let grants =
        String::from_iter(TRUSTED.into_iter().chain([user()]).map(|sid| format!("(A;OICI;FA;;;{sid})")));
    let (text, mut descriptor) = (wide(format!("O:{}D:P{grants}", user()).as_ref()), Local(null_mut()));
    // SAFETY: the text ends with a zero, and the other pointers are live or null.
    checked(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            text.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        )
    })?;
    let len = size_of::<SECURITY_ATTRIBUTES>() as u32;
    make(&SECURITY_ATTRIBUTES { nLength: len, lpSecurityDescriptor: descriptor.0, bInheritHandle: 0 })
}

fn read_user() -> io::Result<String> {
    // It is aligned for the struct, and has room for the longest SID after that.
    let (mut token, mut buffer) = (null_mut(), [0_usize; 32]);
    let (start, room) = (buffer.as_mut_ptr(), size_of_val(&buffer) as u32);
    // SAFETY: the token is new, and ours to close. The buffer is read only once it has been filled.
    unsafe {
        checked(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        checked(GetTokenInformation(token.as_raw_handle(), TokenUser, start.cast(), room, &mut 0))?;
        text_of((*start.cast::<TOKEN_USER>()).User.Sid)
    }
}

/// # Safety
///
/// The SID is live, or null.
unsafe fn text_of(sid: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: as the caller promises. The text that it gives ends with a zero.
    unsafe {
        checked(ConvertSidToStringSidW(sid, &mut text))?;
        let _allocation = Local(text.cast());
        Ok(String::from_utf16_lossy(&Vec::from_iter(
            (0..).map(|at| *text.add(at)).take_while(|&unit| unit != 0),
        )))
    }
}

/// Memory that the system has allocated for its caller, or null.
struct Local(*mut c_void);

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: nothing uses it any more.
        unsafe { LocalFree(self.0) };
    }
}
