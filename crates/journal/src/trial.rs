//! A trial's item. Its JSON can pass a megabyte, and it is rewritten every minute, so it is compressed to fit one item:
//! a value in several could be read, or left, half written.

use base64::engine::general_purpose::STANDARD;
use base64::read::DecoderReader;
use base64::write::EncoderStringWriter;
use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use model::Trial;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::codec::{Codec, json};

const ITEM_BYTES: usize = 390_000;

pub(crate) const TRIAL: Codec<Trial> = Codec {
    encode,
    decode: unpack,
    public: None,
};

fn encode(trial: &Trial) -> String {
    let whole = pack(trial);
    // The next look reads the open minutes again, so little but their display is lost.
    if whole.len() <= ITEM_BYTES {
        whole
    } else {
        pack(&Trial {
            evidence: trial.evidence.carried(),
            ..trial.clone()
        })
    }
}

pub(crate) fn pack(trial: &impl Serialize) -> String {
    let mut packed = ZlibEncoder::new(EncoderStringWriter::new(&STANDARD), Compression::default());
    std::io::Write::write_all(&mut packed, json(trial).as_bytes()).expect("writing to memory");
    packed.finish().expect("writing to memory").into_inner()
}

pub(crate) fn unpack<T: DeserializeOwned>(body: &str) -> serde_json::Result<T> {
    let packed = DecoderReader::new(body.as_bytes(), &STANDARD);
    let text = std::io::read_to_string(ZlibDecoder::new(packed));
    serde_json::from_str(&text.map_err(serde_json::Error::io)?)
}
