//! Random secrets, and the signatures that they make.

use base64::{Engine, prelude::BASE64_STANDARD};
use ring::{
    digest, hmac,
    rand::{SecureRandom, SystemRandom},
};

use crate::Error;

/// So many random bytes, in hexadecimal.
pub fn random(bytes: usize) -> Result<String, Error> {
    let mut drawn = vec![0; bytes];
    SystemRandom::new().fill(&mut drawn).map_err(|_| Error::of("the system gives no random bytes"))?;
    Ok(drawn.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// What is stored in place of a random secret. It is too quick for a password.
pub fn digest(secret: &str) -> Vec<u8> {
    digest::digest(&digest::SHA256, secret.as_bytes()).as_ref().to_vec()
}

/// HMAC-SHA256 in Base64, as Hadoop signs its cookie.
pub struct Signer(hmac::Key);

impl Signer {
    pub fn new(secret: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()))
    }

    pub fn sign(&self, text: &str) -> String {
        BASE64_STANDARD.encode(hmac::sign(&self.0, text.as_bytes()))
    }

    /// Its time does not tell how much of the signature was right.
    pub fn has_signed(&self, text: &str, signature: &str) -> bool {
        BASE64_STANDARD.decode(signature).is_ok_and(|tag| hmac::verify(&self.0, text.as_bytes(), &tag).is_ok())
    }
}
