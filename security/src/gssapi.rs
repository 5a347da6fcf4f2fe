//! The calls of MIT's GSSAPI library that SPNEGO needs. It is loaded at first use, so that Howdah starts without it.

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    ptr::{null, null_mut},
    sync::LazyLock,
};

use libloading::Library;

use crate::Error;

const LIBRARY: &str = "libgssapi_krb5.so.2";
const COMPLETE: u32 = 0;
const CONTINUE_NEEDED: u32 = 1;
const FOR_ACCEPTING: c_int = 2;
const GENERAL_CODE: c_int = 1;
const MECHANISM_CODE: c_int = 2;
/// 1.3.6.1.5.5.2
const SPNEGO: &[u8] = b"\x2b\x06\x01\x05\x05\x02";
/// 1.2.840.113554.1.2.1.4
const HOST_BASED_SERVICE: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x01\x04";

type Handle = *mut c_void;
/// An optional argument that is always null here.
type Unused = *const c_void;

#[repr(C)]
struct Buffer {
    length: usize,
    value: *const u8,
}

#[repr(C)]
struct Oid {
    length: u32,
    elements: *const u8,
}

#[repr(C)]
struct Store {
    count: u32,
    pairs: *const [*const c_char; 2],
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*);)*) => {
        /// Each takes the place for a minor status first, and gives the major one.
        pub struct Gssapi {
            $($name: unsafe extern "C" fn(&mut u32, $($argument),*) -> u32,)*
            _library: Library,
        }

        fn load() -> Result<Gssapi, libloading::Error> {
            // SAFETY: the library has no harmful initialiser, the types are those of RFC 2744 and MIT's
            // `gssapi_ext.h`, and the pointers are kept together with the library.
            unsafe {
                let library = Library::new(LIBRARY)?;
                Ok(Gssapi { $($name: *library.get(stringify!($name))?,)* _library: library })
            }
        }
    };
}

functions! {
    gss_acquire_cred_from(Unused, u32, Unused, c_int, &Store, &mut Handle, Unused, Unused);
    gss_accept_sec_context(&mut Handle, Handle, &Buffer, Unused, Unused, Unused, &mut Buffer, Unused, Unused, Unused);
    gss_init_sec_context(Unused, &mut Handle, Handle, &Oid, u32, u32, Unused, Unused, Unused, &mut Buffer, Unused, Unused);
    gss_inquire_context(Handle, &mut Handle, &mut Handle, Unused, Unused, Unused, Unused, Unused);
    gss_import_name(&Buffer, &Oid, &mut Handle);
    gss_display_name(Handle, &mut Buffer, Unused);
    gss_display_status(u32, c_int, Unused, &mut u32, &mut Buffer);
    gss_release_buffer(&mut Buffer);
    gss_release_name(&mut Handle);
    gss_release_cred(&mut Handle);
    gss_delete_sec_context(&mut Handle, Unused);
}

impl Buffer {
    const EMPTY: Self = Self { length: 0, value: null() };

    fn of(bytes: &[u8]) -> Self {
        Self { length: bytes.len(), value: bytes.as_ptr() }
    }
}

impl Oid {
    fn of(bytes: &'static [u8]) -> Self {
        Self { length: bytes.len() as u32, elements: bytes.as_ptr() }
    }
}

/// What one exchange gets from the library, and gives back when it is dropped.
pub struct Exchange {
    gss: &'static Gssapi,
    credential: Handle,
    context: Handle,
    client: Handle,
    service: Handle,
}

impl Exchange {
    pub fn new() -> Result<Self, Error> {
        static LOADED: LazyLock<Result<Gssapi, libloading::Error>> = LazyLock::new(load);
        let missing = |_| Error(format!("Kerberos needs {LIBRARY}; install libgssapi-krb5-2, or krb5-libs on Red Hat"));
        let gss = LOADED.as_ref().map_err(missing)?;
        Ok(Self { gss, credential: null_mut(), context: null_mut(), client: null_mut(), service: null_mut() })
    }

    /// Makes this the exchange of a server that has these keys.
    pub fn serving(keytab: &CStr) -> Result<Self, Error> {
        let (mut this, mut minor, pair) = (Self::new()?, 0, [c"keytab".as_ptr(), keytab.as_ptr()]);
        let (store, acquire) = (Store { count: 1, pairs: &pair }, this.gss.gss_acquire_cred_from);
        // SAFETY: the store's texts outlive the call, and the null arguments are optional.
        let major = unsafe {
            acquire(&mut minor, null(), 0, null(), FOR_ACCEPTING, &store, &mut this.credential, null(), null())
        };
        this.check(major, minor).map(|()| this)
    }

    /// Gives the client's principal, the service's, and the token for the reply.
    pub fn accept(mut self, token: &[u8]) -> Result<(String, String, Vec<u8>), Error> {
        let (gss, mut minor, token, mut reply, no) = (self.gss, 0, Buffer::of(token), Buffer::EMPTY, null());
        let (accept, inquire) = (gss.gss_accept_sec_context, gss.gss_inquire_context);
        // SAFETY: the token outlives the call, the credential is null or the library's, and the null arguments are optional.
        let major = unsafe {
            accept(&mut minor, &mut self.context, self.credential, &token, no, no, no, &mut reply, no, no, no)
        };
        let reply = self.take(reply);
        // Kerberos needs one round. Whatever asks for more has not proved anything yet.
        self.check(major, minor)?;
        // SAFETY: the context is established, and the null arguments are optional.
        let major =
            unsafe { inquire(&mut minor, self.context, &mut self.client, &mut self.service, no, no, no, no, no) };
        self.check(major, minor)?;
        Ok((self.display(self.client)?, self.display(self.service)?, reply))
    }

    /// The first token for `service`, such as `HTTP@host`, from the tickets of whoever runs this process.
    pub fn initiate(mut self, service: &str) -> Result<Vec<u8>, Error> {
        let (gss, mut minor, mut token, no) = (self.gss, 0, Buffer::EMPTY, null());
        let (name, kind, mechanism) = (Buffer::of(service.as_bytes()), Oid::of(HOST_BASED_SERVICE), Oid::of(SPNEGO));
        // SAFETY: the name outlives the call.
        let major = unsafe { (gss.gss_import_name)(&mut minor, &name, &kind, &mut self.service) };
        self.check(major, minor)?;
        let (init, context) = (gss.gss_init_sec_context, &mut self.context);
        // SAFETY: the name is the library's, and the null arguments are optional.
        let major =
            unsafe { init(&mut minor, no, context, self.service, &mechanism, 0, 0, no, no, no, &mut token, no, no) };
        let token = self.take(token);
        self.check(major & !CONTINUE_NEEDED, minor).map(|()| token)
    }

    fn display(&self, name: Handle) -> Result<String, Error> {
        let (mut minor, mut text) = (0, Buffer::EMPTY);
        // SAFETY: the name is the library's or null, which it refuses.
        let major = unsafe { (self.gss.gss_display_name)(&mut minor, name, &mut text, null()) };
        let text = self.take(text);
        self.check(major, minor).and_then(|()| String::from_utf8(text).map_err(Error::of))
    }

    fn check(&self, major: u32, minor: u32) -> Result<(), Error> {
        if major == COMPLETE {
            return Ok(());
        }
        let (mut text, (code, kind)) =
            (Buffer::EMPTY, if minor == 0 { (major, GENERAL_CODE) } else { (minor, MECHANISM_CODE) });
        // SAFETY: the null mechanism means the default one.
        unsafe { (self.gss.gss_display_status)(&mut 0, code, kind, null(), &mut 0, &mut text) };
        Err(Error::of(String::from_utf8_lossy(&self.take(text))))
    }

    /// Copies a buffer that the library has filled, and gives it back.
    fn take(&self, mut buffer: Buffer) -> Vec<u8> {
        if buffer.value.is_null() {
            return Vec::new();
        }
        // SAFETY: the library made it with this length, and nothing uses it after its release.
        unsafe {
            let bytes = std::slice::from_raw_parts(buffer.value, buffer.length).to_vec();
            (self.gss.gss_release_buffer)(&mut 0, &mut buffer);
            bytes
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        // SAFETY: each is the library's or null, which these calls pass over.
        unsafe {
            (self.gss.gss_delete_sec_context)(&mut 0, &mut self.context, null());
            (self.gss.gss_release_name)(&mut 0, &mut self.client);
            (self.gss.gss_release_name)(&mut 0, &mut self.service);
            (self.gss.gss_release_cred)(&mut 0, &mut self.credential);
        }
    }
}
