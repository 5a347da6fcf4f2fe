//! A cluster's own certificate authority.

use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose as Usage, IsCa, Issuer,
    KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256, SanType,
};

use crate::{Error, Role, role::MASTER_NAME, secret};

const DAY: Duration = Duration::from_secs(24 * 3600);
const AUTHORITY_DAYS: u32 = 20 * 365;

/// Both in PEM.
pub struct Issued {
    pub certificate: String,
    pub key: String,
}

pub struct Authority(Issuer<'static, KeyPair>);

impl Authority {
    pub fn create() -> Result<Issued, Error> {
        let key = new_key()?;
        let certificate = own_parameters(&key).self_signed(&key).map_err(Error::of)?;
        Ok(Issued { certificate: certificate.pem(), key: key.serialize_pem() })
    }

    /// From the key that [`Self::create`] gave.
    pub fn with_key(pem: &str) -> Result<Self, Error> {
        let key = KeyPair::from_pem(pem).map_err(Error::of)?;
        Ok(Self(Issuer::new(own_parameters(&key), key)))
    }

    /// `hosts` are the names and addresses by which users reach a master.
    pub fn issue(&self, role: &Role, name: &str, hosts: &[String], days: u32) -> Result<Issued, Error> {
        let mut parameters = parameters(name, days);
        parameters.extended_key_usages = vec![Usage::ClientAuth];
        if *role == Role::Master {
            let hosts = [hosts, &[MASTER_NAME.to_owned()]].concat();
            parameters.subject_alt_names = CertificateParams::new(hosts).map_err(Error::of)?.subject_alt_names;
            parameters.extended_key_usages.push(Usage::ServerAuth);
        }
        let uri =
            role.uri().try_into().map_err(|_| Error(format!("a certificate holds only ASCII, and so not {role}")))?;
        parameters.subject_alt_names.push(SanType::URI(uri));
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        let certificate = parameters.signed_by(&key, &self.0).map_err(Error::of)?;
        Ok(Issued { certificate: certificate.pem(), key: key.serialize_pem() })
    }
}

fn new_key() -> Result<KeyPair, Error> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).map_err(Error::of)
}

/// Its name follows from its key, so that an old authority and a new one can be trusted side by side.
fn own_parameters(key: &KeyPair) -> CertificateParams {
    let mark: String = secret::digest(&key.public_key_pem()).iter().take(6).map(|byte| format!("{byte:02x}")).collect();
    let mut parameters = parameters(&format!("Howdah authority {mark}"), AUTHORITY_DAYS);
    parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    parameters
}

/// Valid from yesterday, for the sake of machines whose clocks are behind.
fn parameters(name: &str, days: u32) -> CertificateParams {
    let (mut parameters, now) = (CertificateParams::default(), SystemTime::now());
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::CommonName, name);
    (parameters.not_before, parameters.not_after) = ((now - DAY).into(), (now + DAY * days).into());
    parameters
}
