//! 32-bit Murmur3, in the three ways that its last bytes are mixed in by the standard, by Hive and by Spark.

fn scramble(word: u32) -> u32 {
    word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593)
}

fn mix(hash: u32, word: u32) -> u32 {
    (hash ^ scramble(word)).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
}

fn hash(bytes: &[u8], seed: u32, mix_tail: impl Fn(u32, &[u8]) -> u32) -> u32 {
    let (words, tail) = bytes.as_chunks();
    let hash =
        mix_tail(words.iter().fold(seed, |hash, word| mix(hash, u32::from_le_bytes(*word))), tail) ^ bytes.len() as u32;
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}

pub fn standard(bytes: &[u8], seed: u32) -> u32 {
    hash(bytes, seed, |hash, tail| hash ^ scramble(tail.iter().rfold(0, |word, byte| word << 8 | u32::from(*byte))))
}

pub fn hive(bytes: &[u8]) -> u32 {
    hash(bytes, 104_729, |hash, tail| {
        hash ^ scramble(tail.iter().rfold(0, |word, byte| word << 8 ^ *byte as i8 as u32))
    })
}

pub fn spark(bytes: &[u8], seed: u32) -> u32 {
    hash(bytes, seed, |hash, tail| tail.iter().fold(hash, |hash, byte| mix(hash, *byte as i8 as u32)))
}
