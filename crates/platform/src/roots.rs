//! The root certificates that a function trusts.

use memchr::{memchr, memmem};
use rustls::RootCertStore;

const BEGIN: &[u8] = b"-----BEGIN CERTIFICATE-----";

/// Those in the system's bundle, or in the file that `SSL_CERT_FILE` names.
pub(crate) fn of_the_system() -> Result<RootCertStore, String> {
    let file = openssl_probe::probe()
        .cert_file
        .ok_or("this system has no bundle of root certificates")?;
    let bundle =
        std::fs::read(&file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    let roots = in_bundle(&bundle);
    if roots.is_empty() {
        Err(format!("{} holds no root certificate", file.display()))
    } else {
        Ok(roots)
    }
}

/// rustls's own reader decodes in constant time, as keys need. For a bundle that is a fifth of a cold start.
fn in_bundle(bundle: &[u8]) -> RootCertStore {
    let rests = memmem::find_iter(bundle, BEGIN).map(|at| &bundle[at + BEGIN.len()..]);
    let bodies = rests.filter_map(|rest| Some(&rest[..memchr(b'-', rest)?]));
    let decoded = bodies.filter_map(|body| base64_simd::forgiving_decode_to_vec(body).ok());
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(decoded.map(Into::into));
    roots
}

#[cfg(test)]
mod tests {
    use rustls::pki_types::CertificateDer;
    use rustls::pki_types::pem::PemObject;

    use super::*;

    #[test]
    fn a_bundle_gives_the_roots_that_rustls_reads_whatever_surrounds_them() {
        let bundle = std::fs::read_to_string(openssl_probe::probe().cert_file.unwrap()).unwrap();
        let mut expected = RootCertStore::empty();
        expected
            .add_parsable_certificates(CertificateDer::pem_slice_iter(bundle.as_bytes()).flatten());
        assert_eq!(of_the_system().unwrap().roots, expected.roots);

        let damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
        let untidy = format!("{damaged}{bundle}")
            .replace("-----BEGIN", "# Bücher-CA\n-----BEGIN")
            .replace('\n', "\r\n");
        assert_eq!(in_bundle(untidy.as_bytes()).roots, expected.roots);
    }
}
