use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use base64::prelude::*;
use datafusion::common::{exec_datafusion_err, exec_err};
use hiveql_types::parse;
use itertools::Itertools;

use super::string::as_bytes;
use crate::operators::{self, Comparison, compare};
use crate::rows::{Bin, Str};
use crate::table::{Function, function};
use crate::{Call, Result, Typed};

pub const FUNCTIONS: &[Function] = &[
    function("hex(value)", "An integer's digits, or a string's bytes, in hexadecimal.", |call| {
        if call.ty(0).is_integer() || (call.ty(0).is_numeric() && !call.is_hive()) {
            return rows!(call, |value: i64| -> Str { Some(format!("{value:X}")) });
        }
        rows!(as_bytes(&call)?, |bytes: Bin| -> Str { Some(bytes.iter().map(|byte| format!("{byte:02X}")).join("")) })
    }),
    function("unhex(text)", "The bytes that hexadecimal digits stand for.", |call| {
        rows!(call, |text: Str| -> Bin {
            let pairs = text.as_bytes().rchunks(2).rev();
            pairs
                .map(|pair| {
                    pair.iter().try_fold(0, |byte, digit| Some(byte * 16 + char::from(*digit).to_digit(16)? as u8))
                })
                .collect::<Option<Vec<u8>>>()
        })
    }),
    function("base64(bytes)", "The bytes in Base64. Spark breaks lines after 76 characters.", |call| {
        let bytes_per_line = if call.is_hive() { usize::MAX } else { 57 };
        rows!(as_bytes(&call)?, |bytes: Bin| -> Str {
            Some(bytes.chunks(bytes_per_line).map(|line| BASE64_STANDARD.encode(line)).join("\r\n"))
        })
    }),
    function("unbase64(text)", "The bytes that Base64 text stands for.", |call| {
        rows!(call, |text: Str| -> Bin {
            parse::base64(
                &text.bytes().filter(|byte| byte.is_ascii_alphanumeric() || b"+/-_=".contains(byte)).collect_vec(),
            )
        })
    }),
    function("to_binary|try_to_binary(text[, format])", "The bytes of text in 'hex', 'base64' or 'utf-8'.", |call| {
        let call = call.or(1, "hex");
        match call.constant_text(1)?.to_ascii_lowercase().as_str() {
            "hex" => call.invoke("unhex", [call.get(0)]),
            "base64" => rows!(call, |text: Str| -> Bin { parse::base64(text.as_bytes()) }),
            "utf-8" | "utf8" => Ok(as_bytes(&call)?.get(0)),
            _ => Err(call.mismatch(1, "'hex', 'base64' or 'utf-8'")),
        }
    }),
    function(
        "encode(text, charset)",
        "The text's bytes in a character set.",
        |call| rows!(call, try |text: Str, charset: Str| -> Bin { encode(text, charset).map(Some) }),
    ),
    function(
        "decode(value, other[, ...])",
        "Bytes as text in a character set; or Oracle's `decode(value, search, result, …, default)`.",
        |call| {
            if call.arguments.len() == 2 {
                return rows!(call, try |bytes: Bin, charset: Str| -> Str { decode(bytes, charset).map(Some) });
            }
            let (pairs, default) = call.arguments[1..].as_chunks();
            let branches = pairs.iter().map(|[search, result]| {
                Ok((compare(call.context, call.get(0), Comparison::Same, search.clone())?, result.clone()))
            });
            operators::case(call.context, branches.collect::<Result<_>>()?, default.first().cloned())
        },
    ),
    function("aes_encrypt(bytes, key[, mode])", "Encrypted with AES in ECB mode, which Spark must name.", |call| {
        aes(call, true)
    }),
    function(
        "aes_decrypt|try_aes_decrypt(bytes, key[, mode])",
        "Decrypted with AES in ECB mode, which Spark must name.",
        |call| aes(call, false),
    ),
];

fn encode(text: &str, charset: &str) -> Result<Vec<u8>> {
    let narrow = |limit: char| text.chars().map(|letter| if letter <= limit { letter as u8 } else { b'?' }).collect();
    Ok(match charset.to_ascii_uppercase().as_str() {
        "UTF-8" | "UTF8" => text.into(),
        "US-ASCII" | "ASCII" => narrow('\x7f'),
        "ISO-8859-1" | "LATIN1" => narrow('ÿ'),
        "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "UTF-16" => (!text.is_empty())
            .then_some(0xFEFF)
            .into_iter()
            .chain(text.encode_utf16())
            .flat_map(u16::to_be_bytes)
            .collect(),
        _ => return exec_err!("the character set `{charset}` is not supported"),
    })
}

fn decode(bytes: &[u8], charset: &str) -> Result<String> {
    Ok(match (charset.to_ascii_uppercase().as_str(), bytes) {
        ("UTF-8" | "UTF8", _) => String::from_utf8_lossy(bytes).into(),
        ("US-ASCII" | "ASCII", _) => {
            bytes.iter().map(|&byte| if byte.is_ascii() { byte.into() } else { char::REPLACEMENT_CHARACTER }).collect()
        }
        ("ISO-8859-1" | "LATIN1", _) => bytes.iter().map(|&byte| char::from(byte)).collect(),
        ("UTF-16", [0xFF, 0xFE, units @ ..]) | ("UTF-16LE", units) => String::from_utf16le_lossy(units),
        ("UTF-16", [0xFE, 0xFF, units @ ..]) | ("UTF-16" | "UTF-16BE", units) => String::from_utf16be_lossy(units),
        _ => return exec_err!("the character set `{charset}` is not supported"),
    })
}

fn aes(call: Call, encrypts: bool) -> Result<Typed> {
    let call = call.clone().or(2, if call.is_hive() { "ECB" } else { "GCM" });
    if !call.constant_text(2)?.eq_ignore_ascii_case("ecb") {
        return datafusion::common::plan_err!("{} supports only the mode 'ECB'", call.name);
    }
    let is_lenient = call.is_hive() || call.name.starts_with("try_");
    rows!(call, try |bytes: Bin, key: Bin| -> Bin {
        let result = match key.len() {
            16 => electronic_codebook::<aes::Aes128>(bytes, key, encrypts),
            24 => electronic_codebook::<aes::Aes192>(bytes, key, encrypts),
            _ => electronic_codebook::<aes::Aes256>(bytes, key, encrypts),
        };
        if is_lenient { Ok(result) } else { result.map(Some).ok_or_else(|| exec_datafusion_err!("the AES key is wrong, or is not of 16, 24 or 32 bytes")) }
    })
}

/// With PKCS #5 padding.
fn electronic_codebook<C: KeyInit + BlockCipherEncrypt + BlockCipherDecrypt>(
    bytes: &[u8],
    key: &[u8],
    encrypts: bool,
) -> Option<Vec<u8>> {
    let (cipher, mut out) = (C::new_from_slice(key).ok()?, bytes.to_vec());
    if encrypts {
        let padding = 16 - bytes.len() % 16;
        out.resize(bytes.len() + padding, padding as u8);
    }
    for block in out.chunks_mut(16) {
        let block = block.try_into().ok()?;
        if encrypts { cipher.encrypt_block(block) } else { cipher.decrypt_block(block) }
    }
    if !encrypts && let Some(&padding) = out.last() {
        let tail = out.split_off(out.len().checked_sub(padding.into())?);
        ((1..=16).contains(&padding) && tail.iter().all(|byte| *byte == padding)).then_some(())?;
    }
    Some(out)
}
